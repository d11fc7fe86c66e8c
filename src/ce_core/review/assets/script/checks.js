// The checks on a record that the page can run: the JSON Schema's rules for single values, and the sums of the
// ready-made schemas. The validators of a user's own model exist only in Python.

import { fieldsIn, nodesIn, optionsIn, recordAsJson, treeOf, typesIn, valueOf } from "./record.js";
import { SUMS } from "./sums.js";

const TYPE_NAMES = {
  string: "text",
  number: "a number",
  integer: "a whole number",
  boolean: "true or false",
  null: "empty",
};

function isDate(text) {
  const date = new Date(text);
  return /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(date.getTime()) && date.toISOString().startsWith(text);
}

function matches(pattern, text) {
  try {
    return new RegExp(pattern, "u").test(text);
  } catch {
    return true; // a pattern in Python's own dialect is left to Python
  }
}

function brokenRule(value, branch) {
  const [types, options] = [typesIn([branch]), optionsIn(branch)];
  const kind = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
  const own = [kind, Number.isInteger(value) && "integer"];
  if (options && !options.includes(value)) return `must be one of ${options.join(", ")}`;
  if (types.length && !types.some((type) => own.includes(type)))
    return value === null ? "must be filled in" : `must be ${TYPE_NAMES[types[0]] ?? `a whole ${types[0]}`}`;
  const [number, length] = [
    typeof value === "number" ? value : NaN,
    typeof value === "string" ? [...value].length : NaN,
  ];
  if (number < branch.minimum) return `must be at least ${branch.minimum}`;
  if (number > branch.maximum) return `must be at most ${branch.maximum}`;
  if (number <= branch.exclusiveMinimum) return `must be above ${branch.exclusiveMinimum}`;
  if (number >= branch.exclusiveMaximum) return `must be below ${branch.exclusiveMaximum}`;
  if (length < branch.minLength) return `must have at least ${branch.minLength} characters`;
  if (length > branch.maxLength) return `must have at most ${branch.maxLength} characters`;
  if (typeof value !== "string") return undefined;
  if (branch.format === "date" && !isDate(value)) return "must be a date";
  return branch.pattern && !matches(branch.pattern, value) ? `must match ${branch.pattern}` : undefined;
}

/** `{ message, isSure }` if a node breaks a rule. A fault is unsure if Python may yet read what was typed. */
export function faultOf(node) {
  if (node.rows) {
    const count = node.rows.filter((row) => !row.isRemoved).length;
    const { minItems, maxItems } = node.branches.find((branch) => typesIn([branch]).includes("array")) ?? {};
    const message =
      count < minItems && (count || node.isRequired)
        ? `must have at least ${minItems} rows`
        : count > maxItems && `must have at most ${maxItems} rows`;
    return message ? { message, isSure: true } : undefined;
  }
  if (!node.words || !node.branches.length) return undefined;
  if (node.path && !node.text.trim()) {
    return node.isRequired && !typesIn(node.branches).includes("null")
      ? { message: "must be filled in", isSure: true }
      : undefined;
  }
  const broken = node.branches.map((branch) => brokenRule(valueOf(node), branch));
  if (!broken.every(Boolean)) return undefined;
  const message = broken.find((each) => each !== "must be empty") ?? broken[0];
  const example = { "must be a number": "1234.50", "must be a whole number": "1234", "must be a date": "2021-04-23" }[
    message
  ];
  const isOpen =
    example && node.text !== node.ownText && typeof valueOf(node) === "string" && /\p{Nd}/u.test(node.text);
  return isOpen
    ? { message: `is left for Python to read. To be sure of it, write it like ${example}`, isSure: false }
    : { message, isSure: true };
}

/** Why a record's sums fail now, or null if they hold. Undefined unless it has sums and all its figures are plain. */
export function faultOfSums(page) {
  if (!SUMS[page.readyMade]) return undefined;
  // A new row that is all blank is no part of the record.
  const isInBlankRow = ({ newRow }, fields) => newRow && !fields.some((each) => each.newRow === newRow && each.text);
  const isUnknown = (field, _, fields) =>
    typesIn(field.branches).includes("number") && faultOf(field) && !isInBlankRow(field, fields);
  if (fieldsIn(treeOf(page)).some(isUnknown)) return undefined;
  const record = JSON.parse(recordAsJson(page));
  return Array.isArray(record.items) ? SUMS[page.readyMade](record) : undefined;
}

export const failsNow = (page) =>
  nodesIn(treeOf(page)).some((node) => faultOf(node)?.isSure) || Boolean(faultOfSums(page));

/** Whether the page's own checks see the fault that Python found at a JSON Pointer, and so can tell when it is gone. */
export function canRecheck(page, pointer) {
  const pointerOf = ({ steps }) =>
    steps.map((step) => `/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
  page.firstFaults ??= nodesIn(treeOf(page, [])).filter(faultOf).map(pointerOf);
  return page.firstFaults.includes(pointer);
}
