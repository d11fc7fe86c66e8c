// The word in view: its crop, what the readers saw, and a field for something else.

import { $, element } from "./dom.js";
import { markOnScan } from "./scan.js";

function boxOf(words) {
  const boxes = words.map((word) => word.box).filter(Boolean);
  const edge = (side, extreme) => extreme(...boxes.map((box) => box[side]));
  return boxes.length ? [edge(0, Math.min), edge(1, Math.min), edge(2, Math.max), edge(3, Math.max)] : null;
}

/** What the segment may be made to read, the page's own text first. */
export function choicesFor(page, segment) {
  const own = { text: page.points.slice(segment.start, segment.end).join(""), readers: ["result"] };
  return [own, ...(segment.words.length === 1 ? segment.words[0].alternatives : [])].slice(0, 9);
}

export function showCard(page, segment, pick) {
  $("#card").hidden = !segment;
  const box = segment && boxOf(segment.words);
  if (segment) {
    const button = ({ text, readers }, at) =>
      element(
        "button",
        { onclick: () => pick(text), ariaPressed: String(text === segment.text) },
        element("kbd", {}, String(at + 1)),
        element("bdi", {}, text || "(nothing)"),
        element("small", {}, readers.join(", ") || "before review"),
      );
    $("#choices").replaceChildren(...choicesFor(page, segment).map(button));
    $("#typed").value = segment.text;
    const { confidence, reviewed } = segment.words[0] ?? {};
    const standing = segment.isSettled || reviewed ? "settled" : `confidence ${confidence?.toFixed(2) ?? "unknown"}`;
    $("#standing").textContent = standing + (page.image && !box ? " · its place on the scan is unknown" : "");
  }
  markOnScan(page, box);
}

/** Shows which choice a key is about to pick. */
export function previewChoice(at) {
  for (const [place, button] of [...$("#choices").children].entries()) button.ariaPressed = String(place === at);
}

/** Moves to the field. With `start`, that takes the place of the word, and typing goes on from it. */
export function startTyping(start) {
  $("#typed").focus();
  if (start === undefined) $("#typed").select();
  else $("#typed").value = start;
}
