// The doubts of all pages, the likeliest and costliest first. Those that can be seen on a scan come before the rest.

import { overlap } from "./edits.js";
import { pages } from "./pages.js";
import { keysWithWork, workOn } from "./store.js";

const queue = pages
  .flatMap((page) => page.doubts.map(([start, end, cost]) => ({ page, start, end, cost })))
  .sort((a, b) => Boolean(b.page.image) - Boolean(a.page.image) || b.cost - a.cost);
let reached = -1;

const isSettled = (doubt, work) => work.checked || work.edits.some((edit) => overlap(edit, doubt));

/** How many doubts each page has left. */
export function doubtsLeft() {
  const touched = new Set(keysWithWork());
  const left = (page, work) => page.doubts.filter(([start, end]) => !isSettled({ start, end }, work)).length;
  return new Map(pages.map((page) => [page, touched.has(page.key) ? left(page, workOn(page.key)) : page.doubts.length]));
}

/** Going on from a word that was chosen by hand. One that is no doubt leaves the queue where it was. */
export function resumeAt(page, start) {
  const at = queue.findIndex((doubt) => doubt.page === page && doubt.start === start);
  if (at >= 0) reached = at;
}

/** The next open doubt, coming round to those that were skipped. Backwards, settled ones count too. */
export function stepThroughQueue(direction, isListed) {
  for (let steps = 1; steps <= queue.length; steps++) {
    const at = (Math.max(reached, direction > 0 ? -1 : 0) + direction * steps + queue.length) % queue.length;
    const doubt = queue[at];
    if (isListed(doubt.page) && (direction < 0 || !isSettled(doubt, workOn(doubt.page.key)))) return doubt;
  }
  return null;
}
