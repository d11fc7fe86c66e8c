// A page's text, and what is said about it.

import { $, element } from "./dom.js";
import { heading, statusOf } from "./list.js";

function wordElement(segment, page, isChecked) {
  const word = element("span", { className: "word", page, segment, tabIndex: -1 }, segment.text);
  const isSettled = segment.isSettled || isChecked || segment.words[0].reviewed;
  const { confidence, doubtful } = isSettled ? { confidence: 1 } : segment.words[0];
  word.classList.toggle("doubtful", Boolean(doubtful));
  word.classList.toggle("unscored", confidence === null);
  word.classList.toggle("settled", Boolean(segment.isSettled));
  word.classList.toggle("changed", segment.text !== page.points.slice(segment.start, segment.end).join(""));
  word.style.setProperty("--doubt", (1 - (confidence ?? 1)) ** 1.2);
  return word;
}

export function showText(page, segments, isChecked) {
  $("#text").replaceChildren();
  for (const segment of segments) $("#text").append(segment.words ? wordElement(segment, page, isChecked) : segment.text);
}

export function showFacts(page) {
  const scores = element("small", {}, statusOf(page), ` · confidence ${page.confidence} · disagreement δ ${page.delta}`);
  $("#title").replaceChildren(element("span", { title: page.source }, heading(page)), " ", scores);
  const remarks = [...(page.question ? [`Question: ${page.question}`] : []), ...page.problems];
  $("#problems").replaceChildren(...remarks.map((remark) => element("li", {}, remark)));
  $("#changes").hidden = !page.changes;
  $("#changes div").replaceChildren(...(page.changes ?? []).map(([tag, text]) => element(tag, {}, text)));
  const originals = Object.entries(page.readings).map(([name, reading]) => [name, reading.text]);
  $("#originals").replaceChildren(
    ...[...originals, ...(page.expert ? [page.expert] : [])].map(([name, text]) =>
      element("details", {}, element("summary", {}, name), element("div", { className: "text", dir: "auto" }, text)),
    ),
  );
  $("#reading").scrollTo(0, 0);
}
