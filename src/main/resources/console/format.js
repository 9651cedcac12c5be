const MAX_SHOWN_CHARS = 200;
const TIME_UNITS = [['d', 86_400], ['h', 3_600], ['m', 60], ['s', 1]];
const SIZE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

export const number = (value) => value.toLocaleString('en', { maximumFractionDigits: value < 10 ? 1 : 0 });

export const time = (millis) => new Date(millis).toLocaleString([], { dateStyle: 'medium', timeStyle: 'medium' });

export function bytes(count) {
  const unit = Math.min(Math.floor(Math.log2(Math.max(count, 1)) / 10), SIZE_UNITS.length - 1);
  return `${number(count / 1024 ** unit)} ${SIZE_UNITS[unit]}`;
}

/** Formats a duration in its two largest units. */
export function duration(millis) {
  if (millis === null) {
    return '–';
  }
  const seconds = Math.floor(millis / 1000);
  const first = TIME_UNITS.findIndex(([, size]) => seconds >= size || size === 1);
  const [[unit, size], next] = TIME_UNITS.slice(first);
  const rest = next ? Math.floor((seconds % size) / next[1]) : 0;
  return `${Math.floor(seconds / size)}${unit}${rest > 0 ? ` ${rest}${next[0]}` : ''}`;
}

/** Formats a message's key or value: truncates it, and escapes characters that could hide or reorder text. */
export function data(message, field) {
  const binary = message[`${field}Base64`];
  const whole = binary === undefined ? message[field] ?? '' : `base64:${binary}`;
  const shown = whole.length > MAX_SHOWN_CHARS ? `${whole.slice(0, MAX_SHOWN_CHARS)}…` : whole;
  return shown.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
