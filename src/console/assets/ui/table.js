// Tables, which become stacked cards on a phone.

import { div, h, replace } from "../core/dom.js";
import { get, withQuery } from "../core/http.js";
import { t } from "../core/i18n.js";
import { button, empty } from "./parts.js";

/**
 * @template Row
 * @typedef {[title: string, cell: (row: Row) => import("../core/dom.js").Child, classes?: string]} Column
 */

const PAGE_SIZE = 25;

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
export function table(columns, rows) {
  const titles = columns.map(([title, , classes]) => h(title ? "th" : "td", { class: classes }, title));
  const line = (/** @type {Row} */ row) =>
    h(
      "tr",
      {},
      columns.map(([title, cell, classes]) => h("td", { "data-title": title, class: classes }, cell(row))),
    );
  return div("table", h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, rows.map(line))));
}

/**
 * One of the API's lists, a page at a time.
 * @template Row
 * @param {string} path
 * @param {Column<Row>[]} columns
 * @param {string} whenEmpty
 */
export async function pagedTable(path, columns, whenEmpty) {
  const view = div("paged");
  /** @type {Row[]} */
  const rows = [];
  /** @param {string} [cursor] */
  const load = async (cursor) => {
    /** @type {import("../../api.js").List<Row>} */
    const { data, next_cursor } = await get(withQuery(path, { limit: PAGE_SIZE, cursor }));
    rows.push(...data);
    const more = next_cursor && button(t("Show more"), () => load(next_cursor));
    replace(view, rows.length > 0 ? table(columns, rows) : empty(whenEmpty), more);
    if (cursor && more) more.focus({ preventScroll: true });
  };
  await load();
  return view;
}
