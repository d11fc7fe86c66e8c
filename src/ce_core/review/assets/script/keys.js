// The keyboard. A key acts on the word in view, wherever the pointer is.

import { previewChoice, startTyping } from "./card.js";
import { $ } from "./dom.js";
import { redo, undo } from "./history.js";
import { zoomScan } from "./scan.js";
import { backToWord, choicesInView, goTo, settle, startEditing, stepToDoubt, stepToWord, turnPage, wordInView } from "./view.js";

const TYPING_PAUSE = 600; // in milliseconds: a digit picks a choice, unless more of a number follows it
let pendingPick;
let acting = Promise.resolve();

/** Runs actions one after another, since a fast hand is ahead of a page that is still being unpacked. */
export function inTurn(action) {
  acting = acting.then(action).catch(reportError);
}

export async function travel(step) {
  const place = step();
  if (place) await goTo(place.page, place.start);
}

const along = () => ($("#text").matches(":dir(rtl)") ? -1 : 1);
const SHORTCUTS = {
  Enter: () => (wordInView() ? settle(wordInView().text) : stepToDoubt(1)),
  n: () => stepToDoubt(1),
  p: () => stepToDoubt(-1),
  j: () => turnPage(1),
  k: () => turnPage(-1),
  ArrowRight: () => stepToWord(along()),
  ArrowLeft: () => stepToWord(-along()),
  e: () => (wordInView() ? startTyping() : startEditing()),
  E: startEditing,
  c: () => $("#checked").click(),
  z: () => zoomScan(),
};

async function finishPick() {
  const pick = pendingPick;
  pendingPick = undefined;
  if (pick) await settle(choicesInView()[pick.digit - 1].text);
}

export const afterPick = (action) => inTurn(() => finishPick().then(action));

/** A character that is no shortcut starts a new text for the word. */
function type(character) {
  if ($("#typed:focus")) return startTyping($("#typed").value + character);
  if (!wordInView()) return;
  const digit = pendingPick?.digit ?? "";
  pendingPick = undefined;
  if (digit || !/[1-9]/.test(character) || character > choicesInView().length) return startTyping(digit + character);
  const pick = (pendingPick = { digit: character });
  previewChoice(character - 1);
  setTimeout(() => inTurn(() => pick === pendingPick && finishPick()), TYPING_PAUSE);
}

function actionFor(event) {
  const { key, target } = event;
  if (target.matches("#typed")) {
    return { Enter: () => inTurn(() => settle(target.value)), Escape: () => inTurn(backToWord) }[key];
  }
  if (target.matches("#editor")) return key === "Escape" && (() => inTurn(backToWord));
  if (target.matches("[type=search]") || event.altKey) return null;
  if (event.ctrlKey || event.metaKey) {
    const step = { z: event.shiftKey ? redo : undo, y: redo }[key.toLowerCase()];
    return step && (() => afterPick(() => travel(step)));
  }
  const isForTheControl = !target.matches(".word, body") && (key.length > 1 || key === " ");
  if (isForTheControl) return null;
  if (Object.hasOwn(SHORTCUTS, key)) return () => afterPick(SHORTCUTS[key]);
  return [...key].length === 1 && key !== " " && (() => inTurn(() => type(key)));
}

export function listenToKeys() {
  addEventListener("keydown", (event) => {
    const action = !event.isComposing && event.keyCode !== 229 && actionFor(event); // 229: it is the input method's
    if (!action) return;
    event.preventDefault();
    action();
  });
}
