// Helpers that build the page. Strings only ever become text nodes, so users' data cannot become markup.

export const byId = (id) => document.getElementById(id);

/** Creates an element from a tag with classes, such as "p.muted". Children may be nodes, strings, arrays of them, or false for nothing. */
export function element(tag, ...children) {
  const [name, ...classes] = tag.split('.');
  const node = document.createElement(name);
  node.classList.add(...classes);
  node.append(...present(children));
  return node;
}

/** Replaces a node's children only if they differ, so that the user's selection and focus survive a refresh. */
export function fill(node, ...children) {
  const fresh = present(children);
  const same = fresh.length === node.childNodes.length && fresh.every((child, i) => child.isEqualNode?.(node.childNodes[i]));
  if (!same) {
    node.replaceChildren(...fresh);
  }
}

const present = (children) => children.flat().filter(Boolean);

export const note = (text) => element('p.muted', text);
export const errorText = (text) => text && element('p.error', text);
export const badge = (state) => element(`span.state.${state}`, state);

export function figures(byName) {
  const pairs = Object.entries(byName).map(([name, value]) => element('div', element('dt', name), element('dd', value)));
  return element('dl', pairs);
}

/** Creates a table. Each column is an array of its heading, a function from an item to its cell, and an optional CSS class. */
export function table(items, columns) {
  const cell = (tag, kind, content) => element(kind ? `${tag}.${kind}` : tag, content);
  const headings = columns.map(([heading, , kind]) => cell('th', kind === 'figure' && kind, heading));
  const rows = items.map((item) => element('tr', columns.map(([heading, content, kind]) => {
    const node = cell('td', kind, content(item));
    node.dataset.heading = heading;
    return node;
  })));
  return element('table', element('thead', element('tr', headings)), element('tbody', rows));
}
