// Requests to the agent. The token is kept for this tab only, and is never put into a URL.

export class Refused extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export function useToken(token) {
  sessionStorage.setItem('token', token);
}

export function hasToken() {
  return sessionStorage.getItem('token') !== null;
}

async function request(method, path, query = {}, signal = AbortSignal.timeout(20_000)) {
  const headers = hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem('token')}` } : {};
  const response = await fetch(`v1/${path}?${new URLSearchParams(query)}`, { method, headers, signal });
  if (!response.ok) {
    const problem = await response.json().catch(() => ({}));
    throw new Refused(response.status, problem.detail ?? response.statusText);
  }
  return response;
}

export async function get(path) {
  return (await request('GET', path)).json();
}

export async function post(path, query) {
  return (await request('POST', path, query)).json();
}

/** Yields the objects of a response in JSON lines, as they arrive. */
export async function* stream(path, query, signal) {
  const reader = (await request('GET', path, query, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = piece.value.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    yield* lines.filter((line) => line !== '').map((line) => JSON.parse(line));
  }
}

export async function list(path, query) {
  const all = [];
  for await (const object of stream(path, query)) {
    all.push(object);
  }
  return all;
}

export function explain(error) {
  return error instanceof Refused ? error.message : `No agent answers at ${location.origin}.`;
}
