// Everything from the results enters the document through `element` or `textContent`, and so stays text.

const $ = (selector) => document.querySelector(selector);
const { id: reportId, pages } = JSON.parse($("#data").textContent);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function unpack(page) {
  const bytes = Uint8Array.from(atob(page.packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// The reviewer's work: for each page touched, whether it is checked, and its pieces of text as they are now.

const storageKey = (position) => `ce-ocr:${reportId}:${position}`;
const reviews = new Map();
let unsaved = false;
let shown; // { position, detail, pieces }

const textOf = (pieces) => pieces.map((piece) => piece.text).join("");
const checkedPositions = () => [...reviews.keys()].filter((position) => reviews.get(position).checked);

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    unsaved = true; // storage is full or forbidden: warn before the tab closes instead
  }
}

function record(checked) {
  const review = { checked, pieces: shown.pieces };
  reviews.set(shown.position, review);
  withStorage((storage) => storage.setItem(storageKey(shown.position), JSON.stringify(review)));
  showProgress();
}

function showProgress() {
  const count = checkedPositions().length;
  $("#download").textContent = `Download corrections (${count})`;
  $("#download").disabled = !count;
  $("#checked").checked = Boolean(reviews.get(shown?.position)?.checked);
  for (const [position, review] of reviews) rows[position].classList.toggle("done", review.checked);
}

async function download() {
  const lines = checkedPositions().map(async (position) => {
    const { correction } = await unpack(pages[position]);
    return JSON.stringify({ ...correction, truth: textOf(reviews.get(position).pieces).toWellFormed() }) + "\n";
  });
  const href = URL.createObjectURL(new Blob(await Promise.all(lines), { type: "application/jsonl" }));
  element("a", { href, download: "corrections.jsonl" }).click();
  unsaved = false;
}

// The list and the page in view.

const heading = (page) => `${page.source.split(/[\\/]/).at(-1)}, page ${page.number}`;
const standing = (page) => [
  element("span", { className: `status ${page.status}` }, page.status),
  ` · δ ${page.delta} · ${page.doubtful} doubtful`,
];
const rows = pages.map((page, position) =>
  element(
    "button",
    { onclick: () => show(position), title: page.source },
    heading(page),
    element("small", {}, ...standing(page)),
  ),
);

async function show(position) {
  const page = pages[position];
  const detail = await unpack(page);
  if (shown) rows[shown.position].ariaCurrent = "false";
  shown = { position, detail, pieces: reviews.get(position)?.pieces ?? structuredClone(detail.pieces) };
  rows[position].ariaCurrent = "true";
  rows[position].scrollIntoView({ block: "nearest" });

  const scores = element("small", {}, ...standing(page), ` · confidence ${page.confidence}`);
  $("#title").replaceChildren(element("span", { title: page.source }, heading(page)), scores);
  const { question, readings } = detail.correction;
  const remarks = [...(question ? [`Question: ${question}`] : []), ...detail.problems];
  $("#problems").replaceChildren(...remarks.map((remark) => element("li", {}, remark)));
  Object.assign($("#scan img"), { hidden: !page.image, className: "" }, page.image && { src: page.image });
  $("#scan p").textContent = page.absence ?? "";
  $("#changes").hidden = !detail.changes;
  $("#changes div").replaceChildren(...(detail.changes ?? []).map(([tag, text]) => element(tag, {}, text)));
  const originals = Object.entries(readings).map(([name, reading]) => [name, reading.text]);
  $("#originals").replaceChildren(
    ...[...originals, ...(detail.expert ? [detail.expert] : [])].map(([name, text]) =>
      element("details", {}, element("summary", {}, name), element("div", { className: "text", dir: "auto" }, text)),
    ),
  );
  $("#scan").scrollTop = $("#reading").scrollTop = 0;
  showText();
  showProgress();
}

function showText() {
  setEditing(false);
  $("#text").replaceChildren();
  for (const piece of shown.pieces) $("#text").append("merged" in piece ? wordElement(piece) : piece.text);
}

function wordElement(piece) {
  const word = element("span", { className: "word", piece, tabIndex: piece.doubtful ? 0 : -1 }, piece.text);
  word.classList.toggle("doubtful", piece.doubtful);
  word.classList.toggle("unscored", piece.confidence === null);
  word.classList.toggle("changed", piece.text !== piece.merged);
  word.style.setProperty("--doubt", (1 - (piece.confidence ?? 1)) ** 1.2);
  return word;
}

// A word's alternatives.

let offered; // the word whose alternatives are in view
let hoverTimer;

function offer(word) {
  clearTimeout(hoverTimer);
  offered = word;
  const box = $("#choices");
  box.hidden = !word;
  if (!word) return;
  const { merged, confidence, alternatives } = word.piece;
  const choices = [{ text: merged, readers: ["result"] }, ...alternatives].map(({ text, readers }, at) =>
    element(
      "button",
      { onclick: () => pick(word, text), tabIndex: -1 },
      element("kbd", {}, String(at + 1)),
      element("bdi", {}, text || "(nothing)"),
      element("small", {}, readers.join(", ")),
    ),
  );
  box.replaceChildren(element("p", {}, `confidence ${confidence?.toFixed(2) ?? "unknown"}`), ...choices);
  const { left, top, bottom } = word.getBoundingClientRect();
  box.style.left = `${Math.max(0, Math.min(left, innerWidth - 390))}px`;
  box.style.top = `${bottom + box.offsetHeight < innerHeight ? bottom + 3 : top - box.offsetHeight - 3}px`;
}

function pick(word, text) {
  word.piece.text = text;
  const picked = wordElement(word.piece);
  word.replaceWith(picked);
  picked.focus();
  record(true);
}

const focusedWord = () => document.activeElement.closest(".word");

function hover(word) {
  clearTimeout(hoverTimer);
  hoverTimer = setTimeout(() => offer(word ?? focusedWord()), 120); // time for the pointer to reach the box
}

// Free editing.

function setEditing(editing) {
  const word = focusedWord();
  offer(null);
  $("#text").hidden = editing;
  $("#editor").hidden = !editing;
  $("#edit").textContent = editing ? "Done" : "Edit text";
  if (!editing) return;
  const start = word ? textOf(shown.pieces.slice(0, shown.pieces.indexOf(word.piece))).length : 0;
  $("#editor").value = textOf(shown.pieces);
  $("#editor").setSelectionRange(start, start + (word?.piece.text.length ?? 0));
  $("#editor").focus();
}

// Each input changes one stretch of the text, so the words on either side keep their scores.
function applyEdit(text) {
  const rest = [...shown.pieces];
  const [head, tail] = [[], []];
  while (rest.length && text.startsWith(rest[0].text)) {
    text = text.slice(rest[0].text.length);
    head.push(rest.shift());
  }
  while (rest.length && text.endsWith(rest.at(-1).text)) {
    text = text.slice(0, text.length - rest.at(-1).text.length);
    tail.unshift(rest.pop());
  }
  if (!rest.length && /^\S/.test(text) && "merged" in (head.at(-1) ?? {})) {
    rest.push(head.pop()); // typing on at a word's end changes that word
    text = rest[0].text + text;
  }
  const merged = rest.map((old) => old.merged ?? old.text).join("");
  const oneWord = rest.length === 1 && "merged" in rest[0];
  const middle = oneWord ? rest[0] : { merged, confidence: null, doubtful: false, alternatives: [] };
  shown.pieces = [...head, ...(text ? [{ ...middle, text }] : []), ...tail];
  record(true);
}

// The keyboard.

function neighbour(direction, suits = () => true) {
  for (let at = shown.position + direction; pages[at]; at += direction) {
    if (!rows[at].hidden && suits(pages[at])) return at;
  }
}

async function turnPage(direction, suits) {
  const position = neighbour(direction, suits);
  if (position !== undefined) await show(position);
  return position !== undefined;
}

async function stepToDoubt(direction) {
  const inOrder = () => (direction > 0 ? [...$("#text").children] : [...$("#text").children].reverse());
  const nextDoubt = () => inOrder().slice(inOrder().indexOf(focusedWord()) + 1).find((word) => word.piece.doubtful);
  if (nextDoubt() || (await turnPage(direction, (page) => page.doubtful))) nextDoubt()?.focus();
}

const KEYS = {
  n: () => stepToDoubt(1),
  p: () => stepToDoubt(-1),
  j: () => turnPage(1),
  k: () => turnPage(-1),
  e: () => setEditing(true),
  c: () => $("#checked").click(),
  ...Object.fromEntries([..."123456789"].map((key, at) => [key, () => offered && $("#choices").children[at + 1]?.click()])),
};

addEventListener("keydown", (event) => {
  if (!shown || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") return $("#editor").hidden ? offer(null) : showText();
  if (event.target.matches("textarea, [type=search]") || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
});
addEventListener("beforeunload", (event) => unsaved && reviews.size && event.preventDefault());

$("#text").addEventListener("focusin", (event) => offer(event.target));
$("#text").addEventListener("focusout", () => hover(null));
$("#text").onmousemove = (event) => hover(event.target.closest(".word"));
$("#text").onmouseleave = $("#choices").onmouseleave = () => hover(null);
$("#choices").onmouseenter = () => clearTimeout(hoverTimer);
$("#choices").onmousedown = $("#edit").onmousedown = (event) => event.preventDefault(); // the word keeps the focus
$("#reading").onscroll = () => offer(focusedWord());
$("#editor").oninput = (event) => applyEdit(event.target.value);
$("#edit").onclick = () => ($("#editor").hidden ? setEditing(true) : showText());
$("#checked").onchange = (event) => record(event.target.checked);
$("#download").onclick = download;
$("#scan img").onclick = (event) => event.target.classList.toggle("zoomed");
$("#reset").onclick = () => {
  shown.pieces = structuredClone(shown.detail.pieces);
  record(false);
  showText();
};
$("#search").oninput = (event) => {
  const wanted = event.target.value.toLowerCase();
  for (const row of rows) row.hidden = !`${row.title} ${row.textContent}`.toLowerCase().includes(wanted);
};

for (const [position, row] of rows.entries()) {
  $("#list").append(row);
  withStorage((storage) => {
    const saved = storage.getItem(storageKey(position));
    if (saved) reviews.set(position, JSON.parse(saved));
  });
}
showProgress();
if (pages.length) await show(0);
