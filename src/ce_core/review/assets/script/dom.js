// Small helpers for the document. Text from the results enters it only through `element`, `textContent` or `value`,
// so no text is ever taken for markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Scrolls `pane`, and nothing around it, until the point (x, y) of the window lies in the pane's middle. */
export function centreOn(pane, x, y) {
  const { left, top, width, height } = pane.getBoundingClientRect();
  pane.scrollBy(x - left - width / 2, y - top - height / 2);
}

export function centreIn(pane, target) {
  const { left, top, width, height } = target.getBoundingClientRect();
  centreOn(pane, left + width / 2, top + height / 2);
}

/** Whether the middle of `target` can be seen: it is neither covered, nor scrolled out of its pane or the window. */
export function isOnScreen(target) {
  const { left, top, width, height } = target.getBoundingClientRect();
  return target.contains(document.elementFromPoint(left + width / 2, top + height / 2));
}

/** Whether a click is the second of a double click. By then something else may have moved under the pointer. */
export const isRepeated = (click) => click.detail > 1;

export const say = (...message) => $("#message").replaceChildren(...message);

const NUMBERS = new Intl.NumberFormat("en");
export const counted = (count, noun) => `${NUMBERS.format(count)} ${noun}${count === 1 ? "" : "s"}`;

/** The text as a text area holds it, which is with "\n" for every line break. */
export const typeable = (text) => text.replace(/\r\n?/g, "\n");
