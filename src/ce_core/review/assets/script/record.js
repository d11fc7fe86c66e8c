// A record with the person's changes, as a tree of fields, groups and lists.
//
// A field that the record has is changed by an edit of its stretch of the JSON. Anything else is a decision about a
// `path`: a field that the record lacks, a row to remove, or a field of a new row. A new row's position is a fraction
// between its neighbours' positions, so that no other row's path ever changes.

import { decisionsOn, idOf, isSpan, placeOf } from "./work.js";

const DEEPEST_BLANK = 3; // levels of groups to offer where the record has none, since a schema may refer to itself
const ROW_STEP = 2 ** -10; // from a row to a new one below it: small, to leave room for a whole page of missed rows

const isWithin = (path, outer) => outer.every((step, at) => path[at] === step);
const isObject = (value) => Boolean(value) && typeof value === "object" && !Array.isArray(value);
const once = (cache, key, make) => (cache.has(key) ? cache : cache.set(key, make())).get(key);

// The schema.

const knownBranches = new WeakMap();

/** The shapes that a part of a schema allows, each with its references and `allOf` resolved. */
function branchesOf(part, root, above = []) {
  if (!isObject(part) || above.includes(part)) return [];
  return once(knownBranches, part, () => {
    const { $ref, anyOf, oneOf, allOf = [], ...own } = part;
    const steps = $ref
      ?.split("/")
      .slice(1)
      .map((step) => decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~"));
    const resolve = (each) => branchesOf(each, root, [...above, part]);
    const choices = [
      resolve(steps?.reduce((found, step) => found?.[step], root)),
      ...allOf.map(resolve),
      (anyOf ?? oneOf ?? []).flatMap(resolve),
    ];
    const joined = (a, b) => ({
      ...b,
      ...a,
      properties: { ...b.properties, ...a.properties },
      required: [...(a.required ?? []), ...(b.required ?? [])],
    });
    return choices
      .filter((choice) => choice.length)
      .reduce((all, choice) => all.flatMap((a) => choice.map((b) => joined(a, b))), [own]);
  });
}

export const typesIn = (branches) => branches.flatMap((branch) => branch.type ?? []);
export const optionsIn = (branch) => branch.enum ?? ("const" in branch ? [branch.const] : undefined);

/** "unit_price" and "unitPrice" become "Unit price". */
function labelFor(key) {
  const words = key
    .replace(/(\p{Ll})(\p{Lu})(?=\p{Ll})/gu, (_, a, b) => `${a} ${b.toLowerCase()}`)
    .replaceAll("_", " ")
    .trim();
  return words.replace(/^./u, (first) => first.toUpperCase()) || "(no name)";
}

// Values. A field shows its value as a person would write it: no quotes, no escapes, and nothing for null.

function unescaped(written) {
  try {
    return JSON.parse(`"${written}"`);
  } catch {
    return written;
  }
}

/** What to show for a value that is `written` as in the JSON, where a string has no quotes unless it is empty. */
export const shownAs = (written) => (written === "null" || written === '""' ? "" : unescaped(written));

/** The decision that gives a field the text that was typed. */
export function decisionFor(field, typed) {
  if (field.path) return { path: field.path, text: typed };
  const [own, escaped] = [field.words[0].text, JSON.stringify(typed).slice(1, -1)];
  // The field's own JSON confirms its value. So the letters "null", typed over a null, are written with an escape.
  return { ...placeOf(field), text: typed === field.ownText ? own : escaped === own ? "\\u006eull" : escaped };
}

/** The field's value, as far as the page can tell. Python reads more ways of writing numbers and dates. */
export function valueOf({ text, ownText, ownValue, branches }) {
  if (text === ownText) return ownValue;
  const types = typesIn(branches);
  const isText = types.some((type) => type !== "null")
    ? types.includes("string") && !types.some((type) => ["number", "integer"].includes(type))
    : typeof ownValue === "string";
  if (!text.trim()) return isText && !types.includes("null") ? "" : null;
  try {
    return isText ? text : JSON.parse(text);
  } catch {
    return text;
  }
}

/** The values that the schema offers for a field, if it is a choice. */
export const optionsFor = ({ branches }) =>
  branches
    .flatMap((branch) => optionsIn(branch) ?? (typesIn([branch]).includes("boolean") ? [true, false] : []))
    .map((option) => String(option ?? ""));

// The tree. Every node has its `steps` from the root, a `label` and the schema's `branches` for it.
// A group has `children`. A list has `rows`, which may be `isNew` or `isRemoved`. Any other node is a field.

const parsed = new WeakMap();
const trees = new WeakMap(); // by a page's list of decisions, which every change replaces

const ownParts = (page) =>
  once(parsed, page, () => ({
    value: page.text ? JSON.parse(page.text) : undefined,
    wordAt: new Map(page.words.map((word) => [idOf({ path: word.steps }), word])),
    wordIn: new Map(page.words.map((word) => [idOf(word), word])),
  }));

/** An earlier release let people edit a record's JSON freely. Such work fits no form, and is shown as text. */
export const usesForm = (page) =>
  Boolean(page.schema) && decisionsOn(page).every((each) => !isSpan(each) || ownParts(page).wordIn.has(idOf(each)));

export function isInRemovedRow(page, place) {
  const word = page.schema && ownParts(page).wordIn.get(idOf(place));
  return (
    Boolean(word) && decisionsOn(page).some(({ path, text }) => path && text === null && isWithin(word.steps, path))
  );
}

export function treeOf(page, decisions = decisionsOn(page)) {
  const { value: record, wordAt } = ownParts(page);
  const decided = new Map(decisions.map((decision) => [idOf(decision), decision]));
  const paths = decisions.map((decision) => decision.path).filter(Boolean);
  const below = (branches, pick) => branches.flatMap((branch) => branchesOf(pick(branch), page.schema));

  function field(node, ownValue) {
    const word = wordAt.get(idOf({ path: node.steps }));
    const place = word ? placeOf(word) : { path: node.steps };
    const decision = decided.get(idOf(place));
    const ownText = typeof ownValue === "string" ? ownValue : word && ownValue !== null ? word.text : "";
    const text =
      !decision || decision.text === word?.text ? ownText : word ? unescaped(decision.text) : (decision.text ?? "");
    return { ...node, ...place, words: word ? [word] : [], ownValue, ownText, text, isSettled: Boolean(decision) };
  }

  function group(node, value, blanks) {
    const named = node.branches.flatMap((branch) => Object.keys(branch.properties ?? {}));
    const isBegun = decisions.some(({ path, text }) => path && text?.trim() && isWithin(path, node.steps));
    const isThere = value != null || isBegun || (node.isRequired && !typesIn(node.branches).includes("null"));
    const child = (key) => {
      const branches = below(node.branches, (branch) => branch.properties?.[key] ?? branch.additionalProperties);
      const isRequired = isThere && node.branches.some((branch) => branch.required?.includes(key));
      const title = node.branches.find((branch) => branch.properties?.[key]?.title)?.properties[key].title;
      const own = value && Object.hasOwn(value, key) ? value[key] : undefined;
      return build(
        { steps: [...node.steps, key], label: title ?? labelFor(key), branches, isRequired, newRow: node.newRow },
        own,
        blanks,
      );
    };
    return { ...node, children: [...new Set([...named, ...Object.keys(value ?? {})])].map(child) };
  }

  function list(node, value) {
    const mentioned = paths.filter((path) => isWithin(path, node.steps)).map((path) => path[node.steps.length]);
    const positions = [...new Set([...value.keys(), ...mentioned.filter(Number.isFinite)])].sort((a, b) => a - b);
    const branches = below(node.branches, (branch) => branch.items);
    const row = (position) => {
      const [steps, isNew] = [[...node.steps, position], !(position in value)];
      const isRemoved = decided.get(idOf({ path: steps }))?.text === null;
      const newRow = isNew ? String(steps) : node.newRow;
      // A list whose schema says nothing of its rows gets new rows like its first.
      const model =
        isNew && isObject(value[0]) && !branches.length
          ? Object.fromEntries(Object.keys(value[0]).map((key) => [key]))
          : undefined;
      return build(
        { steps, label: node.label, branches, isRequired: true, isNew, isRemoved, newRow },
        value[position] ?? (isNew ? model : null),
        0,
      );
    };
    return { ...node, rows: positions.map(row) };
  }

  function build(node, value, blanks) {
    if (Array.isArray(value)) return list(node, value);
    if (isObject(value)) return group(node, value, blanks);
    const types = value == null && blanks < DEEPEST_BLANK ? typesIn(node.branches) : [];
    const hasFields =
      types.includes("object") && node.branches.some((branch) => Object.keys(branch.properties ?? {}).length);
    const empty = hasFields ? group(node, value, blanks + 1) : types.includes("array") ? list(node, []) : null;
    // A null in the place of a group or a list is a field of its own only if readers doubt it.
    const own = field(node, value);
    return empty ? { ...empty, doubtedNull: own.words[0]?.isDoubtful ? own : undefined } : own;
  }

  return once(trees, decisions, () =>
    build({ steps: [], label: "", branches: branchesOf(page.schema, page.schema), isRequired: true }, record, 0),
  );
}

/** A node and all below it, in order, but for rows that are removed. */
export function nodesIn(node) {
  return node.isRemoved
    ? []
    : [node, ...[node.doubtedNull ?? [], node.children ?? node.rows ?? []].flat().flatMap(nodesIn)];
}

export const fieldsIn = (node) => nodesIn(node).filter((each) => each.words);

/** What a row's button does: the decisions to add and remove, and the field to `open` then; or a `refusal`. */
export function rowChange(page, { command, steps }) {
  const decisions = decisionsOn(page);
  if (command === "restore") return { removed: [{ path: steps, text: null }] };
  const rowsIn = (tree) =>
    nodesIn(tree).find((node) => node.rows && idOf({ path: node.steps }) === idOf({ path: steps.slice(0, -1) })).rows;
  const rows = rowsIn(treeOf(page));
  const at = rows.findIndex((row) => row.steps.at(-1) === steps.at(-1));
  if (command === "remove") {
    return rows[at].isNew
      ? { removed: decisions.filter(({ path }) => path && isWithin(path, steps)) }
      : { added: [{ path: steps, text: null }] };
  }
  // A row is added after the one at `steps`, or first if there is none.
  const [before, after] = [rows[at]?.steps.at(-1) ?? -1, rows[at + 1]?.steps.at(-1)];
  const limit = after ?? Math.floor(before) + 1;
  const position = Math.min(before + ROW_STEP, (before + limit) / 2);
  if (position === before || position === limit) return { refusal: "No more rows fit here. Add it below a new row." };
  const path = [...steps.slice(0, -1), position];
  const blank = rowsIn(treeOf(page, [...decisions, { path, text: "" }]))[at + 1];
  const added = fieldsIn(blank).map((field) => ({ path: field.steps, text: "" }));
  return { added: added.length ? added : [{ path, text: "" }], open: added[0] };
}

/** The node as JSON; undefined if the record has nothing there. Numbers keep their digits, however many. */
function asJson(node, ownValue) {
  if (node.isRemoved || (node.isNew && fieldsIn(node).every((field) => !field.text.trim()))) return undefined;
  if (node.words) {
    const value = valueOf(node);
    return typeof value === "number"
      ? node.text.trim()
      : node.path && !node.text.trim()
        ? undefined
        : JSON.stringify(value);
  }
  const own = (node.children ?? node.rows)
    .map((each) => [each.steps.at(-1), asJson(each, ownValue?.[each.steps.at(-1)])])
    .filter(([, json]) => json);
  // A reader's whole group or list may have been picked in place of a null. What is typed below it is added to it.
  const picked = node.doubtedNull && valueOf(node.doubtedNull);
  if (!own.length && ownValue == null) return JSON.stringify(picked ?? ownValue);
  const given = Object.entries(picked ?? {}).map(([key, value]) => [key, JSON.stringify(value)]);
  const parts = node.rows ? [...own, ...given] : [...new Map([...given, ...own])];
  return node.rows
    ? `[${parts.map(([, json]) => json).join(", ")}]`
    : `{${parts.map(([key, json]) => `${JSON.stringify(key)}: ${json}`).join(", ")}}`;
}

export const recordAsJson = (page) => asJson(treeOf(page), ownParts(page).value) ?? "";

/** Confirming a field changes nothing, and neither does a field or a new row that is left blank. */
export const isChanged = (page) =>
  decisionsOn(page).some((each) => (each.path ? each.text !== "" : isSpan(each) && each.text !== page.textAt(each)));

/** The first and last page on which a new row can be printed: those of the rows that were read around it. */
export function pagesAround(page, field) {
  const list = field.steps.slice(0, field.steps.findLastIndex(Number.isFinite));
  const fields = fieldsIn(treeOf(page)).filter((each) => isWithin(each.steps, list));
  const wordsOf = (some) => some.flatMap((each) => each.words);
  const at = fields.indexOf(field);
  const [above, below] = [wordsOf(fields.slice(0, at)).at(-1), wordsOf(fields.slice(at))[0]];
  return [(above ?? page.scans[0]).index, (below ?? page.scans.at(-1)).index];
}
