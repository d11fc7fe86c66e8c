// The results, as `review/detail.py` wrote them into the report. A record is a "page" here too.
//
// Text and words are stored uncompressed, so that moving to another page never waits: a key that is pressed next
// always finds that page on the screen. Only the readings, which nobody types into, are unpacked later.

import { $ } from "./dom.js";

const data = JSON.parse($("#data").textContent);

class Page {
  #points;
  #words;

  constructor({ words, doubts, schema, ...facts }) {
    Object.assign(this, facts, { compactWords: words, schema: data.schemas[schema] });
    this.readyMade = this.schema && data.readyMade[schema];
    this.doubts = doubts.map(([start, end, cost]) => ({ page: this, start, end, cost }));
  }

  /** The text as an array of code points, since offsets count those, as Python does. */
  get points() {
    return (this.#points ??= [...this.text]);
  }

  textAt({ start, end }) {
    return this.points.slice(start, end).join("");
  }

  /** A word has `alternatives`, a `box` on the page `index`, `reviewed`, and in a record the `steps` to its field. */
  get words() {
    const doubted = this.#words ? null : new Set(this.doubts.map((doubt) => doubt.start));
    return (this.#words ??= this.compactWords.map(([start, end, confidence, more]) => ({
      start,
      end,
      confidence,
      text: this.textAt({ start, end }),
      isDoubtful: doubted.has(start),
      alternatives: [],
      index: this.index,
      ...more,
    })));
  }

  get heading() {
    const [first, last] = [this.scans[0].index + 1, this.scans.at(-1).index + 1];
    return `${this.name}, ${first === last ? `page ${first}` : `pages ${first}–${last}`}`;
  }

  scanOf(index) {
    return this.scans.find((scan) => scan.index === index);
  }

  /** Resolves to the `readings`, the `expert`'s reading and the `changes` that the expert made. */
  evidence() {
    const bytes = Uint8Array.from(atob(this.packed), (character) => character.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  }
}

export const pages = data.pages.map((page) => new Page(page));
export const pageByKey = new Map(pages.map((page) => [page.key, page]));

/** Which report this is: its file, and a hash of the folder against which its pages' paths are resolved. */
export const thisReport = { report: location.pathname, folder: data.folder };
