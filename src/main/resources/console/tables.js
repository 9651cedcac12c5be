import { explain, stream } from './agent.js';
import { badge, byId, element, errorText, fill, note, table } from './dom.js';
import { data, time } from './format.js';

const LIMIT = 50;
const DRAW_MILLIS = 200;

/** Aborts the current watch of the chosen table and prefix. Null if there is no watch. */
let watching = null;

byId('table').addEventListener('change', watch);
byId('prefix').addEventListener('input', watch);
document.addEventListener('visibilitychange', () => document.hidden && stop());

/** Called with each new status. Also restarts a watch that has ended. */
export function showTables({ tables }) {
  const choice = byId('table');
  const chosen = choice.value;
  const names = Object.keys(tables).filter((name) => tables[name].state !== 'removed');
  byId('tables').hidden = names.length === 0;
  fill(choice, names.map((name) => element('option', name)));
  choice.value = names.includes(chosen) ? chosen : names[0] ?? '';
  if (names.length === 0) {
    stop();
    return;
  }
  const { state, since, error } = tables[choice.value];
  fill(byId('table-state'), badge(state), element('small.muted', since && ` since ${time(since)}`, error && ` ${error}`));
  if (watching === null || choice.value !== chosen) {
    watch();
  }
}

function stop() {
  watching?.abort();
  watching = null;
}

async function watch() {
  stop();
  const own = new AbortController();
  watching = own;
  const path = `tables/${encodeURIComponent(byId('table').value)}/keys`;
  try {
    await follow(stream(path, { prefix: byId('prefix').value, limit: LIMIT, watch: true }, own.signal), own.signal);
  } catch (error) {
    if (!own.signal.aborted) {
      fill(byId('rows'), errorText(explain(error)));
    }
  }
  if (watching === own) {
    stop();
  }
}

/** Shows the first rows as they change. Returns when a row is deleted from a full page, since only a new watch can supply the next row. */
async function follow(events, signal) {
  const rows = new Map();
  let timer = null;
  const draw = () => {
    timer = null;
    if (!signal.aborted) {
      showRows([...rows.keys()].sort().map((key) => rows.get(key)));
    }
  };
  for await (const row of events) {
    const key = bytesOfKey(row);
    if (row.event === 'row' || row.event === 'put') {
      rows.set(key, row);
      if (rows.size > LIMIT) {
        rows.delete([...rows.keys()].reduce((a, b) => (a > b ? a : b)));
      }
    } else if (row.event === 'delete' && rows.delete(key) && rows.size === LIMIT - 1) {
      return draw();
    }
    timer ??= setTimeout(draw, DRAW_MILLIS);
  }
}

/** Returns the key with one character per byte, so that keys sort as they do in the agent. */
function bytesOfKey({ key = '', keyBase64 }) {
  return keyBase64 === undefined
    ? Array.from(new TextEncoder().encode(key), (byte) => String.fromCharCode(byte)).join('')
    : atob(keyBase64);
}

function showRows(rows) {
  fill(byId('rows'),
    rows.length === 0 ? note('No rows.') : table(rows, [
      ['Key', (row) => data(row, 'key'), 'data'],
      ['Value', (row) => data(row, 'value'), 'data'],
      ['Time', (row) => row.eventTime && time(row.eventTime), 'time'],
    ]),
    rows.length === LIMIT && note(`The first ${LIMIT}. Search to see others.`));
}
