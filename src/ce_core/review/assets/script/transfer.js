// Work as a corrections file, and back.

import { counted, element, say } from "./dom.js";
import { editTowards, segmentsOf, textOf, typeable } from "./edits.js";
import { change } from "./history.js";
import { pageByKey, pages, unpack } from "./pages.js";
import { keysWithWork, workOn } from "./store.js";

export const keysInThisReport = () => keysWithWork().filter((key) => pageByKey.has(key));
export const keysOfOtherPages = () => keysWithWork().filter((key) => !pageByKey.has(key));

async function lineFor(key) {
  const { checked, edits: typed, ...place } = workOn(key);
  const edits = typed.map((edit) => ({ ...edit, text: edit.text.toWellFormed() }));
  const line = { version: 2, ...place, edits };
  if (checked) {
    line.truth = textOf(segmentsOf({ points: [...place.text], words: [] }, edits));
    if (pageByKey.has(key)) line.readings = (await unpack(pageByKey.get(key))).readings;
  }
  return JSON.stringify(line) + "\n";
}

export async function download(keys, name) {
  const href = URL.createObjectURL(new Blob(await Promise.all(keys.map(lineFor)), { type: "application/jsonl" }));
  element("a", { href, download: name }).click();
}

/** A line of version 1 has only a truth, which is taken if it was made from the same readings. */
async function pageFor(line) {
  const named = pages.filter((page) => page.source === line.source && page.index === (line.index ?? 0));
  const wasRead = (page) =>
    Object.entries(line.readings ?? {}).every(([name, reading]) => page.readings[name]?.text === (reading.text ?? reading));
  const fits = (page) => (line.version === 2 ? page.text === line.text : typeof line.truth === "string" && wasRead(page));
  return (await Promise.all(named.map(unpack))).find((page) => page.question === (line.question ?? null) && fits(page));
}

function editsFor(line, page) {
  if (line.version === 2 && line.edits?.length) return line.edits.map(({ start, end, text }) => ({ start, end, text }));
  return [editTowards(segmentsOf(page, []), typeable(line.truth ?? page.text))].filter(Boolean);
}

export async function loadBack(file) {
  let lines;
  try {
    lines = (await file.text()).split("\n").filter((line) => line.trim()).map((line) => ({ ...JSON.parse(line) }));
  } catch {
    return say(`${file.name} is not a corrections file.`);
  }
  const group = Symbol();
  let loaded = 0;
  for (const line of lines) {
    const page = await pageFor(line);
    if (!page) continue;
    const checked = typeof line.truth === "string" || undefined;
    change(page, { added: editsFor(line, page), checked, anew: checked, group });
    loaded++;
  }
  const rest = lines.length - loaded;
  const left = rest ? ` Not loaded: ${counted(rest, "page")}, not listed here or with other text now. Keep the file.` : "";
  say(`Loaded ${counted(loaded, "page")}.${left}`);
}
