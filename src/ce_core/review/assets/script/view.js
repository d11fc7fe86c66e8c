// Which page and word are in view, and all that can be done to them.

import { choicesFor, showCard } from "./card.js";
import { $, centreIn, counted, say } from "./dom.js";
import { editTowards, segmentsOf, textOf, typeable } from "./edits.js";
import { canRedo, canUndo, change } from "./history.js";
import { isListed, markInList, neighbourInList, showProgressInList } from "./list.js";
import { unpack } from "./pages.js";
import { doubtsLeft, resumeAt, stepThroughQueue } from "./queue.js";
import { showScan } from "./scan.js";
import { keysWithWork, lastPlace, workOn } from "./store.js";
import { showFacts, showText } from "./text.js";
import { keysInThisReport, keysOfOtherPages } from "./transfer.js";

const view = { page: null, start: undefined, editing: null };

const segmentsInView = () => segmentsOf(view.page, workOn(view.page.key).edits);
const isInView = ({ words, start, end }) => words && (start === view.start || (start < view.start && view.start < end));
export const wordInView = () => segmentsInView().find(isInView);
export const choicesInView = () => (wordInView() ? choicesFor(view.page, wordInView()) : []);
export const isEditing = () => Boolean(view.editing);

/** Shows a page, and the word at `start` if one is given. */
export async function goTo(page, start) {
  if (page !== view.page) {
    showFacts(await unpack(page));
    markInList(page);
    await showScan(page);
  }
  Object.assign(view, { page, start, editing: null });
  resumeAt(page, start);
  lastPlace.set({ key: page.key, start });
  refresh();
  const word = $("#text .current");
  if (!word) return;
  $("article").scrollIntoView({ block: "nearest" });
  word.focus({ preventScroll: true });
  centreIn($("#reading"), word);
}

/** Draws the work as it is now, and leaves what is being typed alone. */
export function refresh() {
  const { page, editing } = view;
  const [isOnAWord, draft] = [document.activeElement.matches(".word"), $("#typed:focus")?.value];
  showText(page, segmentsInView(), workOn(page.key).checked);
  const word = [...$("#text").children].find((each) => isInView(each.segment));
  word?.classList.add("current");
  if (word ?? $("#text").firstElementChild) (word ?? $("#text").firstElementChild).tabIndex = 0;
  if (isOnAWord) word?.focus({ preventScroll: true });
  $("#text").hidden = Boolean(editing);
  $("#editor").hidden = !editing;
  $("#edit").textContent = editing ? "Done" : "Edit text";
  if (editing && $("#editor").value !== typeable($("#text").textContent)) $("#editor").value = $("#text").textContent;
  showCard(page, word?.segment, settle);
  if (draft !== undefined) $("#typed").value = draft;
  showProgress();
}

function showProgress() {
  const [left, touched] = [doubtsLeft(), new Set(keysWithWork())];
  const [here, elsewhere] = [keysInThisReport().length, keysOfOtherPages().length];
  $("#left").textContent = `${counted([...left.values()].reduce((a, b) => a + b, 0), "doubt")} left`;
  Object.assign($("#download"), { textContent: `Download corrections (${here})`, disabled: !here });
  $("#others").hidden = !elsewhere;
  $("#others span").textContent = counted(elsewhere, "page");
  $("#checked").checked = workOn(view.page.key).checked;
  [$("#undo").disabled, $("#redo").disabled] = [!canUndo(), !canRedo()];
  showProgressInList(left, (page) => touched.has(page.key) && workOn(page.key).checked);
}

export async function stepToDoubt(direction) {
  const doubt = stepThroughQueue(direction, isListed);
  say(doubt ? "" : "No doubt is left. Download the corrections.");
  await goTo(doubt?.page ?? view.page, doubt?.start ?? view.start);
}

/** Gives the word in view this text, and moves on. */
export async function settle(text) {
  const { start, end } = wordInView();
  change(view.page, { added: [{ start, end, text }] });
  $("#typed").blur();
  await stepToDoubt(1);
}

export async function stepToWord(direction) {
  const words = segmentsInView().filter((segment) => segment.words);
  const next = words[words.findIndex(isInView) + direction];
  if (next) await goTo(view.page, next.start);
}

export const turnPage = (direction) => goTo(neighbourInList(view.page, direction) ?? view.page);
export const backToWord = () => ($("#typed").blur(), goTo(view.page, view.start));

export function changePage(changes) {
  change(view.page, changes);
  refresh();
}

export function startEditing() {
  const segments = segmentsInView();
  const at = segments.findIndex(isInView);
  const start = typeable(textOf(segments.slice(0, Math.max(0, at)))).length;
  const top = $("#reading").scrollTop;
  view.editing = Symbol();
  refresh();
  $("#editor").setSelectionRange(start, start + (segments[at]?.text.length ?? 0));
  $("#editor").focus();
  $("#editor").scrollTop = top;
}

export function takeTyping() {
  const edit = editTowards(segmentsInView(), $("#editor").value, $("#editor").selectionEnd);
  if (!edit) return;
  view.start = edit.start;
  changePage({ added: [edit], group: view.editing });
}
