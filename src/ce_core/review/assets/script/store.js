// The reviewer's work, kept in the browser. It is read anew before each change, so two tabs add to each other.

import { $ } from "./dom.js";

const PREFIX = "ce-ocr-work:";
const unsaved = new Map(); // what the browser would not take; null for work that was removed

export const NO_WORK = { edits: [], checked: false };

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined; // storage is full or forbidden
  }
}

/** `{ edits, checked }`, with the `source`, `index`, `question` and `text` of its page if there is any. */
export function workOn(key) {
  const work = unsaved.has(key) ? unsaved.get(key) : withStorage((storage) => JSON.parse(storage.getItem(PREFIX + key)));
  return work ?? NO_WORK;
}

export function saveWork(key, work) {
  const kept = work.checked || work.edits.length ? work : null;
  const isSaved = withStorage((storage) => {
    if (kept) storage.setItem(PREFIX + key, JSON.stringify(kept));
    else storage.removeItem(PREFIX + key);
    return true;
  });
  if (isSaved) unsaved.delete(key);
  else unsaved.set(key, kept);
  $("#unsaved").hidden = !unsaved.size;
}

export function keysWithWork() {
  const stored = (withStorage(Object.keys) ?? []).filter((name) => name.startsWith(PREFIX));
  const keys = new Set([...stored.map((name) => name.slice(PREFIX.length)), ...unsaved.keys()]);
  return [...keys].filter((key) => unsaved.get(key) !== null);
}

export function whenAnotherTabSaves(react) {
  addEventListener("storage", (event) => (event.key === null || event.key.startsWith(PREFIX)) && react());
}

/** The page and word in view, for a reload of this tab. */
export const lastPlace = {
  get: () => withStorage(() => JSON.parse(sessionStorage.getItem("ce-ocr-place"))),
  set: (place) => withStorage(() => sessionStorage.setItem("ce-ocr-place", JSON.stringify(place))),
};

addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());
