// Connecting the controls, and opening the first page.

import { $ } from "./dom.js";
import { redo, undo } from "./history.js";
import { afterPick, inTurn, listenToKeys, travel } from "./keys.js";
import { fillList } from "./list.js";
import { pageByKey, pages } from "./pages.js";
import { NO_WORK, lastPlace, saveWork, whenAnotherTabSaves } from "./store.js";
import { download, keysInThisReport, keysOfOtherPages, loadBack } from "./transfer.js";
import { backToWord, changePage, goTo, isEditing, refresh, startEditing, stepToDoubt, takeTyping } from "./view.js";

function forgetOtherPages() {
  if (!confirm("Delete the work on other pages from this browser? Download it first if you need it.")) return;
  for (const key of keysOfOtherPages()) saveWork(key, NO_WORK);
  refresh();
}

const CLICKS = {
  "#next": () => stepToDoubt(1),
  "#edit": () => (isEditing() ? backToWord() : startEditing()),
  "#reset": () => changePage({ anew: true, checked: false }),
  "#undo": () => travel(undo),
  "#redo": () => travel(redo),
  "#download": () => download(keysInThisReport(), "corrections.jsonl"),
  "#download-others": () => download(keysOfOtherPages(), "other-corrections.jsonl"),
  "#forget-others": forgetOtherPages,
};

async function start() {
  for (const [selector, action] of Object.entries(CLICKS)) $(selector).onclick = () => afterPick(action);
  $("#load").onclick = () => $("#file").click();
  $("#file").onchange = ({ target }) => afterPick(() => loadBack(target.files[0]).then(() => ((target.value = ""), refresh())));
  $("#checked").onchange = ({ target }) => changePage({ checked: target.checked });
  $("#editor").oninput = (event) => event.isComposing || takeTyping();
  $("#editor").addEventListener("compositionend", takeTyping);
  $("#text").onclick = ({ target }) => target.segment && afterPick(() => goTo(target.page, target.segment.start));
  $("#pages").open = matchMedia("(min-width: 1000px)").matches;
  fillList((page) => afterPick(() => goTo(page)));
  listenToKeys();
  whenAnotherTabSaves(() => inTurn(refresh));

  const place = lastPlace.get();
  await (pageByKey.has(place?.key) ? goTo(pageByKey.get(place.key), place.start) : goTo(pages[0]));
}

if (pages.length) inTurn(start);
