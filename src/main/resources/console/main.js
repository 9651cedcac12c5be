import { explain, get, hasToken, useToken } from './agent.js';
import { byId, fill } from './dom.js';
import { showMessageLists } from './messages.js';
import { showOverview } from './overview.js';
import { showTables } from './tables.js';

const REFRESH_MILLIS = 2_000;

/** The agent takes a sample this often. */
const HISTORY_MILLIS = 10_000;

const main = document.querySelector('main');
let history = { samples: [], readAt: -Infinity };

function showProblem(text) {
  fill(byId('problem'), text);
  byId('problem').hidden = !text;
  main.classList.toggle('stale', Boolean(text));
}

async function refresh() {
  const status = await get('status');
  if (performance.now() - history.readAt >= HISTORY_MILLIS) {
    const { samples } = await get('status/history');
    // The samples of a client that may read only some topics have no counts, which the charts would show as zeros.
    const hasCounts = Object.entries(status.clusters).every(([name, { accepted }]) => accepted === 0 || name in samples.at(-1).clusters);
    history = { samples: hasCounts ? samples : [], readAt: performance.now() };
  }
  showOverview(status, history.samples);
  showTables(status);
  main.hidden = false;
  await showMessageLists(status);
}

function askForToken() {
  main.hidden = true;
  byId('login').hidden = false;
  showProblem(hasToken() && 'The agent does not accept this token.');
  byId('token').focus();
}

/** Skips the refresh while the tab is hidden, so that it puts no load on the device. */
async function keepRefreshing() {
  try {
    if (!document.hidden) {
      await refresh();
      showProblem(false);
    }
  } catch (error) {
    if (error.status === 401) {
      return askForToken();
    }
    showProblem(explain(error));
  }
  setTimeout(keepRefreshing, REFRESH_MILLIS);
}

byId('login').addEventListener('submit', (event) => {
  event.preventDefault();
  useToken(byId('token').value.trim());
  event.target.reset();
  event.target.hidden = true;
  keepRefreshing();
});

keepRefreshing();
