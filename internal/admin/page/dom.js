// Builds elements. Data reaches the page only as text nodes, since callers choose some of it.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// key is a label with its series' colour beside it.
export function key(tag, series, text) {
  const node = element(tag, "key", text);
  node.dataset.series = series;
  return node;
}
