// The lists of dead letters and of delayed messages.

import { explain, list, post } from './agent.js';
import { byId, element, fill, note, table } from './dom.js';
import { bytes, data, number, time } from './format.js';

const LIMIT = 20;

/** For each list, the counts when it was last fetched. Messages may be large, so a list is fetched only when its counts change. */
const readAt = new Map();

export async function showMessageLists(status) {
  const clusters = Object.values(status.clusters);
  const dead = clusters.reduce((sum, cluster) => sum + cluster.deadLetters, 0);
  const delayedTopics = Object.values(status.topics).filter((topic) => topic.delayed > 0);
  await Promise.all([
    show('dead-letters', dead, clusters.map((cluster) => cluster.deadLetters), deadLetters),
    show('delayed', status.delayed, delayedTopics.map((topic) => [topic.delayed, topic.nextPosition]), delayed),
  ]);
}

async function show(path, total, counts, view) {
  if (readAt.get(path) === String(counts)) {
    return;
  }
  const items = total === 0 ? [] : await list(path, { limit: LIMIT });
  readAt.set(path, String(counts));
  byId(path).replaceChildren(...(items.length === 0 ? [note('None.')] : view(items, total)));
  if (total > items.length) {
    byId(path).append(note(`The first ${items.length} of ${number(total)}.`));
  }
}

function delayed(messages) {
  return [table(messages, [
    ['Topic', (message) => message.topic],
    ['Due', (message) => time(message.dueAt), 'time'],
    ['Key', (message) => data(message, 'key'), 'data'],
    ['Value', (message) => data(message, 'value'), 'data'],
  ])];
}

function deadLetters(entries, total) {
  const rows = table(entries, [
    ['Id', (entry) => entry.id, 'data'],
    ['Time', (entry) => time(entry.time), 'time'],
    ['Size', (entry) => bytes(entry.size), 'figure'],
    ['Reason', (entry) => entry.reason],
    ['', (entry) => replayButton('Replay', { id: entry.id }), 'figure'],
  ]);
  return total > 1 ? [rows, element('p', replayButton(`Replay all ${number(total)}`, {}))] : [rows];
}

function replayButton(label, query) {
  const button = element('button', label);
  button.addEventListener('click', async () => {
    button.disabled = true;
    const outcome = await post('dead-letters/replay', query).then(({ replayed }) => `Replayed ${number(replayed)}.`, explain);
    fill(byId('replayed'), outcome);
    byId('replayed').hidden = false;
    // Forces a fetch, since a dead letter that is refused again leaves the counts unchanged.
    readAt.delete('dead-letters');
  });
  return button;
}
