// Everything from the results enters the document through `element` or `textContent`, and so stays text.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Scrolls `pane`, and nothing around it, until a point of the window lies in its middle. */
export function centreOn(pane, x, y) {
  const { left, top, width, height } = pane.getBoundingClientRect();
  pane.scrollBy(x - left - width / 2, y - top - height / 2);
}

export function centreIn(pane, target) {
  const { left, top, width, height } = target.getBoundingClientRect();
  centreOn(pane, left + width / 2, top + height / 2);
}

export function say(message) {
  $("#message").textContent = message;
}

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
