// An edit is `{ start, end, text }`: a person's word for a stretch of the page's own text, which never changes.

/** Whether two stretches share a place. An empty one does so with itself, and with one around it. */
export const overlap = (a, b) => (a.start < b.end && b.start < a.end) || (a.start === b.start && a.end === b.end);

/** The whole text in order, as words, gaps and edits. Each has `start`, `end` and its `text` as it is now. */
export function segmentsOf(page, edits) {
  const untouched = page.words.filter((word) => !edits.some((edit) => overlap(edit, word)));
  const parts = [
    ...untouched.map((word) => ({ start: word.start, end: word.end, text: word.text, words: [word] })),
    ...edits.map((edit) => ({ ...edit, words: page.words.filter((word) => overlap(edit, word)), isSettled: true })),
  ].sort((a, b) => a.start - b.start || a.end - b.end);
  const gap = (start, end) => (start < end ? [{ start, end, text: page.points.slice(start, end).join("") }] : []);
  return [
    ...parts.flatMap((part, at) => [...gap(parts[at - 1]?.end ?? 0, part.start), part]),
    ...gap(parts.at(-1)?.end ?? 0, page.points.length),
  ];
}

export const textOf = (segments) => segments.map((segment) => segment.text).join("");

/** As a text area holds it. */
export const typeable = (text) => text.replace(/\r\n?/g, "\n");

/** The one edit that turns the segments into `text`, over whole words; null if they read so. It ends at the `caret`. */
export function editTowards(segments, text, caret = 0) {
  const [before, after] = [[...typeable(textOf(segments))], [...text]];
  if (before.join("") === text) return null;
  const shorter = Math.min(before.length, after.length);
  const longestTail = Math.min(shorter, [...text.slice(caret)].length);
  let [head, tail] = [0, 0];
  while (tail < longestTail && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  while (head < shorter - tail && before[head] === after[head]) head++;

  let to = 0;
  const placed = segments.map((segment) => ({ segment, from: to, to: (to += [...typeable(segment.text)].length) }));
  const end = before.length - tail;
  const beside = placed.filter((each) => each.from <= head && head <= each.to);
  // What is typed belongs to a word that was deleted just there, or else to the word that it touches.
  const home = beside.find((each) => each.from === each.to) ?? beside.find((each) => each.segment.words) ?? beside[0];
  const touched = head < end ? placed.filter((each) => each.from < end && head < each.to) : [home];
  if (!touched[0]) return { start: 0, end: 0, text };
  const [first, last] = [touched[0], touched.at(-1)];
  const typed = after.slice(first.from, last.to + after.length - before.length).join("");
  return { start: first.segment.start, end: last.segment.end, text: typed };
}
