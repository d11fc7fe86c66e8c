// A record shown as a form: labelled fields and tables of rows, each with its crop, and the checks that fail.

import { canRecheck, faultOf, faultOfSums } from "./checks.js";
import { $, element, typeable } from "./dom.js";
import { decisionFor, fieldsIn, isChanged, nodesIn, optionsFor, shownAs, treeOf, valueOf } from "./record.js";
import { drawCrop, regionsOf } from "./scan.js";
import { shade } from "./text.js";
import { idOf, isChecked, placeOf } from "./work.js";

const FIELD_CROP = { width: 420, height: 56 }; // in the canvas's pixels
const ROW_CROP = { width: 1100, height: 56 };

// The form is built when the record or its rows change. Typing only updates it, so a field keeps its caret.
let built = {};

// A long statement has thousands of crops, so each is drawn only when it is about to be seen.
const cropsToDraw = new IntersectionObserver(
  (entries) => {
    for (const { target: canvas } of entries.filter((entry) => entry.isIntersecting)) {
      cropsToDraw.unobserve(canvas);
      drawCrop(canvas, canvas.region, { turns: canvas.region.scan.turns, share: 0.6 });
    }
  },
  { root: $("#reading"), rootMargin: "300px" },
);

/** One crop for each page on which the fields are printed: a row may be cut by a page break. */
function crops(page, fields, size) {
  return regionsOf(
    page,
    fields.flatMap((field) => field.words),
  ).map((region) => {
    const title = `As printed on page ${region.scan.index + 1}`;
    const canvas = element("canvas", { ...size, region, title, role: "img", ariaLabel: title });
    cropsToDraw.observe(canvas);
    return element(
      "div",
      { className: "crop" },
      canvas,
      page.scans.length > 1 ? element("small", {}, `p. ${region.scan.index + 1}`) : "",
    );
  });
}

function input(field, name) {
  const made = element("textarea", {
    className: "word",
    rows: 1,
    dir: "auto",
    spellcheck: false,
    ariaLabel: name,
    place: placeOf(field),
  });
  built.inputs.set(idOf(field), made);
  return made;
}

const rowButton = (text, name, command, steps) =>
  element("button", { title: name, ariaLabel: name, rowCommand: { command, steps } }, text);

/** The fields of a row that fit into its table's columns, each with its column; and the lists, which don't. */
function partsOf(node, row = node, labels = []) {
  if (node.words)
    return [{ field: node, column: String(node.steps.slice(row.steps.length)), label: labels.join(": ") }];
  const own = node.doubtedNull ? partsOf(node.doubtedNull, row, labels) : [];
  return [
    ...own,
    ...(node.rows ? [{ list: node }] : node.children.flatMap((child) => partsOf(child, row, [...labels, child.label]))),
  ];
}

function tableRow(page, row, name, columns) {
  const parts = partsOf(row);
  const fields = parts.map((part) => part.field).filter(Boolean);
  const wide = (...content) => element("tr", {}, element("td", { colSpan: columns.size + 1 }, ...content));
  const cell = ([column, label]) => {
    const field = parts.find((part) => part.column === column)?.field;
    return element(
      "td",
      {},
      !field ? "" : row.isRemoved ? element("del", {}, field.text) : input(field, label ? `${name}, ${label}` : name),
    );
  };
  const buttons = row.isRemoved
    ? [rowButton("Restore", `Restore ${name}`, "restore", row.steps)]
    : [
        rowButton("+", `Add a row below ${name}`, "add", row.steps),
        rowButton("×", `Remove ${name}`, "remove", row.steps),
      ];
  const printed = crops(page, fields, ROW_CROP);
  return element(
    "tbody",
    {},
    printed.length ? wide(...printed) : "",
    element("tr", {}, ...[...columns].map(cell), element("td", { className: "buttons" }, ...buttons)),
    ...parts.filter((part) => part.list && !row.isRemoved).map(({ list }) => wide(table(page, list))),
  );
}

function table(page, list) {
  const cells = list.rows.flatMap((row) => partsOf(row)).filter((part) => part.field);
  const columns = new Map(cells.map(({ column, label }) => [column, label]));
  const name = list.label || "Rows";
  const sums = [...columns.keys()].map((column) => element("td", { column }));
  built.sums.set(String(list.steps), sums);
  const headings = [...columns.values()].map((label) => element("th", { scope: "col" }, label || name));
  const add = element(
    "button",
    { rowCommand: { command: "add", steps: list.rows.at(-1)?.steps ?? [...list.steps, -1] } },
    "Add a row",
  );
  return element(
    "table",
    {},
    element("caption", {}, name),
    element("thead", {}, element("tr", {}, ...headings, element("td", {}))),
    ...list.rows.map((row, at) => tableRow(page, row, `${name}, row ${at + 1}`, columns)),
    element("tfoot", {}, element("tr", {}, ...sums, element("td", { className: "buttons" }, add))),
  );
}

function section(page, node) {
  if (node.words) {
    const name = node.label || "Value";
    return [
      element(
        "div",
        { className: "field" },
        element("label", {}, element("span", {}, name), input(node, name)),
        ...crops(page, [node], FIELD_CROP),
      ),
    ];
  }
  const own = node.doubtedNull ? section(page, node.doubtedNull) : [];
  if (node.rows) return [...own, element("div", { className: "rows" }, table(page, node))];
  const children = [...own, ...node.children.flatMap((child) => section(page, child))];
  return node.label ? [element("fieldset", {}, element("legend", {}, node.label), ...children)] : children;
}

/** The sum under each column of numbers, by which a person can check a total that the page can't. */
function showSums(list) {
  const cells = list.rows.filter((row) => !row.isRemoved).flatMap((row) => partsOf(row));
  for (const footer of built.sums.get(String(list.steps))) {
    const filled = cells.filter(({ field, column }) => column === footer.column && field.text.trim());
    const values = filled.map(({ field }) => valueOf(field));
    const numbers = values.filter((value) => typeof value === "number");
    const decimals = filled.reduce(
      (most, { field }) => Math.max(most, /\.(\d{1,8})/.exec(field.text)?.[1].length ?? 0),
      0,
    );
    const sum = numbers.length < values.length ? "unknown" : numbers.reduce((a, b) => a + b, 0).toFixed(decimals);
    footer.textContent = numbers.length ? `Sum ${sum}` : "";
  }
}

/** The page's own checks as they stand now, and those that failed in Python and that only Python can run again. */
function showChecks(page, faults) {
  const item = (className, ...text) => element("li", { className }, ...text);
  const own = faults.map(([name, { message, isSure }]) => item(isSure ? "fails" : "open", `${name} ${message}.`));
  const command = (needsModel) => element("code", {}, `ce-ocr correct${needsModel ? " --schema FILE.py:MODEL" : ""}`);
  const sums = faultOfSums(page);
  const isSummed = sums !== undefined;
  if (sums) own.push(item("fails", `Fails a check: ${sums}`));
  const pythons = page.errors
    .filter(({ pointer, needsModel }) => needsModel || !(pointer ? canRecheck(page, pointer) : isSummed))
    .map(({ message, needsModel }) =>
      isChanged(page)
        ? item(
            "open",
            `Failed before your changes: ${message}. This page can't check that again, but `,
            command(needsModel),
            " does.",
          )
        : item("fails", `Fails a check: ${message}`),
    );
  const remark = isSummed
    ? "The sums add up."
    : "This page checks single values only. Validators, such as sums, run in Python.";
  const scope = isChanged(page) && !pythons.length && !sums ? [item("muted", remark)] : [];
  $("#checks").replaceChildren(...own, ...pythons, ...scope);
}

/** A record shown as a form. `view.js` describes what a sheet does. */
export const formSheet = {
  spots: (page) => fieldsIn(treeOf(page)),

  draw(page, current) {
    const nodes = nodesIn(treeOf(page));
    const lists = nodes.filter((node) => node.rows);
    const shape = JSON.stringify(lists.map((list) => list.rows.map((row) => [row.steps.at(-1), row.isRemoved])));
    if (built.page !== page || built.shape !== shape) {
      built = { page, shape, inputs: new Map(), sums: new Map() };
      cropsToDraw.disconnect();
      $("#form").replaceChildren(...section(page, treeOf(page)));
    }
    const [isVouchedFor, faults] = [isChecked(page), []];
    for (const node of nodes) {
      const [field, fault] = [node.words && built.inputs.get(idOf(node)), faultOf(node)];
      if (fault) faults.push([field?.ariaLabel ?? node.label, fault]);
      if (!field) continue;
      const state = { isVouchedFor, isChanged: node.text !== node.ownText, isCurrent: node === current };
      const look = JSON.stringify([node.text, node.isSettled, fault, state]);
      if (field.look === look) continue;
      field.look = look;
      shade(field, node, state);
      field.ariaInvalid = String(Boolean(fault?.isSure));
      if (field.value !== typeable(node.text)) field.value = node.text;
    }
    lists.forEach(showSums);
    showChecks(page, faults);
  },

  field: (spot) => built.inputs.get(idOf(spot)),

  choices: (page, spot) => [
    ...spot.words.map(() => ({ text: spot.ownText, readers: ["result"] })),
    ...spot.words.flatMap((word) => word.alternatives).map(({ text, readers }) => ({ text: shownAs(text), readers })),
    ...optionsFor(spot).map((text) => ({ text, readers: ["allowed"] })),
  ],

  decision: (page, spot, typed) => decisionFor(spot, typed),
};
