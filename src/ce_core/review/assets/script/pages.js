// The results. Offsets count code points, as Python does, so a text is handled as an array of them.

import { $ } from "./dom.js";

export const pages = JSON.parse($("#data").textContent);
export const pageByKey = new Map(pages.map((page) => [page.key, page]));

/** Adds the page's text, words and readings to it. */
export async function unpack(page) {
  if (!page.points) {
    const bytes = Uint8Array.from(atob(page.packed), (character) => character.charCodeAt(0));
    const detail = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
    Object.assign(page, detail, { points: [...detail.text] });
  }
  return page;
}
