import { chart } from './chart.js';
import { badge, byId, element, errorText, figures, fill, note, table } from './dom.js';
import { bytes, duration, number, time } from './format.js';

const MAX_TOPICS = 20;

/** Rates over a shorter interval, as between the last sample and now, are left out: one request would show as a spike. */
const MIN_RATE_MILLIS = 5_000;

export function showOverview(status, samples) {
  document.title = `${status.name} · Sluice`;
  fill(byId('name'), status.name);
  fill(byId('about'), `Sluice ${status.version}, up ${duration(status.uptimeMillis)}`);
  fill(byId('store'), store(status));
  fill(byId('clusters'), Object.entries(status.clusters).map(([name, state]) => cluster(name, state, samples)));
  fill(byId('warnings'), status.lastErrors.length === 0 ? note('None since the agent started, or none that this token may see.') : table(status.lastErrors, [
    ['Time', (warning) => time(warning.time), 'time'],
    ['', (warning) => warning.message],
  ]));
}

function store({ store: { usedBytes, freeBytes, maxBytes, nearlyFull, fullInMillis, error, damage }, topics, unbound, problems, certificates }) {
  const stored = Object.values(topics).reduce((sum, topic) => sum + topic.stored, 0);
  return [
    element('h2', 'Store'),
    errorText(error && `The store has failed: ${error}`),
    errorText(nearlyFull && 'The store or its disk is full, or nearly. What does not fit is refused until there is room.'),
    errorText(unbound > 0 && `Messages that wait for a cluster to be configured: ${number(unbound)}`),
    ...certificates.map(({ warning }) => errorText(warning)),
    ...damage.map(errorText),
    ...problems.map(errorText),
    figures({
      Messages: number(stored),
      Used: bytes(usedBytes),
      Quota: bytes(maxBytes),
      Free: bytes(freeBytes),
      'Full in': duration(fullInMillis),
    }),
  ];
}

function cluster(name, state, samples) {
  const lanes = Object.entries(state.topics)
    .map(([topic, lane]) => ({ topic, ...lane }))
    .sort((a, b) => Boolean(b.error) - Boolean(a.error) || Math.sign(b.pending) - Math.sign(a.pending));
  const shown = lanes.slice(0, MAX_TOPICS);
  const causes = new Set([state.state !== 'over-budget' && state.error, ...shown.map((lane) => lane.error && `topic ${lane.topic}: ${lane.error}`)]);
  const counts = samples.map((sample) => ({ age: sample.ageMillis, pending: 0, accepted: 0, delivered: 0, ...sample.clusters[name] }));
  return element('section.card.cluster',
    element('h2', `${name} `, badge(state.state)),
    [...causes].map(errorText),
    errorText(state.budget?.warning),
    errorText(state.reportError && `The status cannot be published: ${state.reportError}`),
    figures({
      Backlog: number(state.pending),
      Oldest: duration(state.oldestMillis),
      'In/s': number(state.acceptedPerSecond),
      'Out/s': number(state.deliveredPerSecond),
      'Drains in': duration(state.drainMillis),
      Delivered: number(state.delivered),
      ...(state.budget && { 'Budget used': `${bytes(state.budget.usedBytes)} of ${bytes(state.budget.maxBytes)}` }),
    }),
    samples.length > 0 && element('div.charts',
      chart('Backlog', { backlog: counts.map(({ age, pending }) => ({ age, value: pending })) }),
      chart('Messages a second', { in: rates(counts, 'accepted'), out: rates(counts, 'delivered') })),
    shown.length > 0 && table(shown, [
      ['Topic', (lane) => lane.topic],
      ['', (lane) => badge(lane.state)],
      ['Backlog', (lane) => number(lane.pending), 'figure'],
      ['Oldest', (lane) => duration(lane.oldestMillis), 'figure'],
      ['In/s', (lane) => number(lane.acceptedPerSecond), 'figure'],
      ['Out/s', (lane) => number(lane.deliveredPerSecond), 'figure'],
      ['Dead letters', (lane) => number(lane.deadLetters), 'figure'],
    ]),
    lanes.length > shown.length && note(`And ${number(lanes.length - shown.length)} more, which sluice status lists.`));
}

/** Returns the points of a step chart, with one rate for each interval between two samples. */
function rates(counts, field) {
  return counts.slice(1)
    .map((now, i) => ({ age: now.age, millis: counts[i].age - now.age, count: now[field] - counts[i][field] }))
    .filter(({ millis }) => millis >= MIN_RATE_MILLIS)
    .flatMap(({ age, millis, count }) => [age + millis, age].map((end) => ({ age: end, value: Math.max(0, (count * 1000) / millis) })));
}
