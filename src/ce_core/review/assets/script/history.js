// Changing the work, with undo and redo. A step holds only what it changed, so undoing it spares another tab's work.

import { overlap } from "./edits.js";
import { saveWork, workOn } from "./store.js";

const [done, undone] = [[], []];

function perform({ page, removed, added, checked }) {
  const work = workOn(page.key);
  const kept = work.edits.filter((edit) => ![...removed, ...added].some((other) => overlap(edit, other)));
  const edits = [...kept, ...added].sort((a, b) => a.start - b.start || a.end - b.end);
  const { source, index, question, text } = page;
  saveWork(page.key, { source, index, question, text, edits, checked: checked?.to ?? work.checked });
}

const reversed = ({ page, removed, added, checked }) => ({
  page,
  removed: added,
  added: removed,
  checked: checked && { from: checked.to, to: checked.from },
});

/** Adds edits in place of those that they overlap, or of all if `anew`. Steps in a row of one `group` are undone as one. */
export function change(page, { added = [], checked, anew = false, group = Symbol() }) {
  const work = workOn(page.key);
  const removed = work.edits.filter((edit) => anew || added.some((other) => overlap(edit, other)));
  const step = { page, removed, added, checked: checked === undefined ? null : { from: work.checked, to: checked } };
  perform(step);
  if (done.at(-1)?.group !== group) done.push({ group, steps: [] });
  done.at(-1).steps.push(step);
  undone.length = 0;
}

function takeBack(from, to) {
  const steps = from.pop()?.steps.map(reversed).reverse();
  if (!steps) return null;
  steps.forEach(perform);
  to.push({ steps });
  const { page, added, removed } = steps.at(-1);
  return { page, start: [...added, ...removed][0]?.start };
}

/** Both give the place of what changed; null if there was no step. */
export const undo = () => takeBack(done, undone);
export const redo = () => takeBack(undone, done);
export const canUndo = () => done.length > 0;
export const canRedo = () => undone.length > 0;
