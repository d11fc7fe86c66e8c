// The list of pages.

import { $, element } from "./dom.js";
import { pages } from "./pages.js";

const rows = new Map();

export const heading = (page) => `${page.name}, page ${page.index + 1}`;
export const statusOf = (page) => element("span", { className: `status ${page.status}` }, page.status);
export const isListed = (page) => !rows.get(page).hidden;

export function fillList(open) {
  for (const page of pages) {
    const facts = element("small", {}, statusOf(page), ` · confidence ${page.confidence} · `, element("span", {}));
    rows.set(page, element("button", { onclick: () => open(page), title: page.source }, heading(page), facts));
    $("#list").append(rows.get(page));
  }
}

export function showProgressInList(doubtsByPage, isChecked) {
  for (const [page, row] of rows) {
    const [count, left] = [row.lastChild.lastChild, `${doubtsByPage.get(page)} doubtful`];
    if (count.textContent !== left) count.textContent = left;
    row.classList.toggle("done", isChecked(page));
  }
}

export function markInList(page) {
  $("#list [aria-current]")?.removeAttribute("aria-current");
  const row = Object.assign(rows.get(page), { ariaCurrent: "true" });
  const [own, pane] = [row.getBoundingClientRect(), $("#list").getBoundingClientRect()];
  $("#list").scrollBy(0, Math.min(own.top - pane.top, 0) + Math.max(own.bottom - pane.bottom, 0));
}

export function neighbourInList(page, direction) {
  const onwards = direction > 0 ? pages.slice(pages.indexOf(page) + 1) : pages.slice(0, pages.indexOf(page)).reverse();
  return onwards.find(isListed);
}

$("#search").oninput = (event) => {
  const wanted = event.target.value.toLowerCase();
  for (const row of rows.values()) row.hidden = !`${row.title} ${row.textContent}`.toLowerCase().includes(wanted);
};
