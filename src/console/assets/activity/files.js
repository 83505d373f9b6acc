// Files in and out of an activity: recipients, codes and exports.

import { div, h, replace } from "../core/dom.js";
import { count } from "../core/format.js";
import { download, post, upload, url, withQuery } from "../core/http.js";
import { t } from "../core/i18n.js";
import { label } from "../core/labels.js";
import { guardLeaving } from "../core/navigation.js";
import { may } from "../core/session.js";
import { field, form, input, select, submitButton } from "../ui/form.js";
import { button, card, lookupLink, stat } from "../ui/parts.js";
import { table } from "../ui/table.js";

/** @import {Activity, CodesReport, Coupon, GrantReport} from "../../api.js" */
/** @import {Child} from "../core/dom.js" */

const ROWS_SHOWN = 100;

/**
 * @param {Activity} activity
 * @param {AbortSignal} signal
 */
export function filesTab({ id, coupons }, signal) {
  const coded = coupons.filter((coupon) => (coupon.codes ?? "none") !== "none");
  const uploading = () => document.querySelector(".job progress") !== null;
  guardLeaving(signal, uploading, t("An upload is running. Leave without its report?"));
  return [
    may("operator") && coupons.length > 0 && grantCard(id, coupons),
    may("operator") && coded.length > 0 && codesCard(id, coded),
    exportsCard(id, coded),
  ];
}

/**
 * @param {string} activity_id
 * @param {Coupon[]} coupons
 */
function grantCard(activity_id, coupons) {
  const [coupon, file, id] = [couponChoice(coupons), fileChoice(), input("id", { required: true })];
  // The same file suggests the same id, so that uploading it again gives nobody a second coupon.
  let suggested = "";
  file.onchange = coupon.onchange = () => {
    const name = file.files?.[0]?.name;
    if (!name || id.value !== suggested) return;
    suggested = `${name}:${coupon.value}:${activity_id}`.slice(0, 128);
    id.value = suggested;
  };
  const reading = fileOptions("user_id");
  const { view, run } = job();
  const submit = () => {
    const path = withQuery("/grants", {
      id: id.value.trim(),
      activity_id,
      coupon_id: coupon.value,
      ...reading.query(),
    });
    return run((progress) => upload(path, chosen(file), progress), grantReport);
  };
  const fields = div(
    "fields wide",
    field(t("Coupon"), coupon),
    field(t("Recipients"), file, t("CSV, text or Excel, with one user id in each row.")),
    field(t("Grant id"), id, t("One grant id gives each user one coupon, however often you upload.")),
  );
  const about = t("Put a coupon in the wallet of everyone on a list. Stock, budget and limits apply.");
  return card(
    t("Grant coupons"),
    { about },
    form(submit, fields, reading.fields, div("row", submitButton(t("Upload and grant")))),
    view,
  );
}

/** @param {GrantReport} report */
function grantReport({ granted, already_granted, refused, refused_count, rejected, rejected_count }) {
  return [
    div(
      "stats",
      stat(t("Granted"), count(granted)),
      stat(t("Already granted"), count(already_granted)),
      stat(t("Refused"), count(refused_count)),
      stat(t("Rows rejected"), count(rejected_count)),
    ),
    firstRows(
      [
        [t("User"), (row) => lookupLink(row.user_id)],
        [t("Reason"), (row) => label(row.code)],
      ],
      refused,
    ),
    rejectedRows(rejected),
  ];
}

/**
 * @param {string} activityId
 * @param {Coupon[]} coupons
 */
function codesCard(activityId, coupons) {
  const [coupon, file] = [couponChoice(coupons), fileChoice()];
  const amount = input("generate.count", { type: "number", min: 1, required: true });
  const pattern = input("generate.pattern", { required: true, value: "####-####-####", class: "mono" });
  const path = () => url`/activities/${activityId}/coupons/${coupon.value}/codes`;
  const reading = fileOptions("code");
  const { view, run } = job();
  const uploadForm = form(
    () => run((progress) => upload(withQuery(path(), reading.query()), chosen(file), progress), codesReport),
    field(t("File of codes"), file, t("CSV, text or Excel, with one code in each row.")),
    reading.fields,
    div("row", submitButton(t("Upload codes"))),
  );
  const generateForm = form(
    () =>
      run(
        () => post(path(), { generate: { count: amount.valueAsNumber, pattern: pattern.value } }),
        codesReport,
      ),
    div(
      "fields",
      field(t("How many"), amount),
      field(t("Pattern"), pattern, t("Each # becomes a random character.")),
    ),
    div("row", submitButton(t("Generate codes"), "")),
  );
  const about = t("Upload your own, or have them generated. A code is never added twice.");
  return card(
    t("Add codes"),
    { about },
    div("fields wide", field(t("Coupon"), coupon)),
    div("columns", uploadForm, generateForm),
    view,
  );
}

/** @param {CodesReport} report */
function codesReport({ added, duplicates, rejected, rejected_count }) {
  const figures = [
    stat(t("Added"), count(added)),
    stat(t("Already there"), count(duplicates)),
    stat(t("Rows rejected"), count(rejected_count)),
  ];
  return [div("stats", figures), rejectedRows(rejected)];
}

/**
 * @param {string} id
 * @param {Coupon[]} coded
 */
function exportsCard(id, coded) {
  /** @type {(text: string, path: string, name: string) => HTMLElement} */
  const link = (text, path, name) =>
    button(text, () => download(url`/activities/${id}` + path, `${id}-${name}.csv`), { icon: "download" });
  const codes = coded.map((coupon) =>
    link(
      t("Codes of {name}", { name: coupon.name }),
      url`/coupons/${coupon.id}/codes.csv`,
      `${coupon.id}-codes`,
    ),
  );
  const links = div(
    "row",
    link(t("Claims"), "/claims.csv", "claims"),
    link(t("Redemptions"), "/redemptions.csv", "redemptions"),
    may("operator") && codes,
  );
  return card(t("Export"), { about: t("CSV files that open in a spreadsheet.") }, links);
}

/** A place for the progress of one request, and then its report. */
function job() {
  const view = h("div", { class: "job stack", role: "status" });
  /**
   * @template Report
   * @param {(onProgress: (fraction: number) => void) => Promise<Report>} send
   * @param {(report: Report) => Child} describe
   */
  async function run(send, describe) {
    const working = () =>
      replace(view, t("Working through the rows…"), h("progress", { "aria-label": t("Progress") }));
    const sending = (/** @type {number} */ value) =>
      replace(
        view,
        t("Uploading: {percent}%", { percent: count(value * 100) }),
        h("progress", { value, "aria-label": t("Progress") }),
      );
    working();
    const report = await send((fraction) => (fraction < 1 ? sending(fraction) : working())).finally(() =>
      replace(view),
    );
    replace(view, describe(report));
  }
  return { view, run };
}

/** @param {CodesReport["rejected"]} rows */
function rejectedRows(rows) {
  return firstRows(
    [
      [t("Line"), (row) => String(row.line)],
      [t("Reason"), (row) => row.reason],
    ],
    rows,
  );
}

/**
 * @template Row
 * @param {import("../ui/table.js").Column<Row>[]} columns
 * @param {Row[]} rows
 */
function firstRows(columns, rows) {
  const note =
    rows.length > ROWS_SHOWN && div("note", t("The first {count} are shown.", { count: count(ROWS_SHOWN) }));
  return rows.length > 0 && div("", table(columns, rows.slice(0, ROWS_SHOWN)), note);
}

/** @param {Coupon[]} coupons */
function couponChoice(coupons) {
  return select(
    "coupon_id",
    coupons.map(({ id, name }) => [id, name]),
  );
}

/**
 * How to read a file that the server cannot make out alone. Its complaint unfolds the right field.
 * @param {string} column The one that the file must have.
 */
function fileOptions(column) {
  const automatic = { placeholder: t("Automatic") };
  const [heading, sheet, encoding] = [
    input("columns", automatic),
    input("sheet", automatic),
    input("encoding", automatic),
  ];
  const fields = div(
    "fields",
    field(t("Heading of the column to read"), heading),
    field(t("Sheet"), sheet),
    field(t("Text encoding"), encoding, t("Such as gb18030.")),
  );
  return {
    fields: h("details", { class: "options" }, h("summary", {}, t("File options")), fields),
    query: () => ({
      columns: heading.value && `${column}:${heading.value}`,
      sheet: sheet.value,
      encoding: encoding.value,
    }),
  };
}

function fileChoice() {
  return input("file", { type: "file", required: true, accept: ".csv,.tsv,.txt,.xlsx" });
}

/** @param {HTMLInputElement} control A required one, so it holds a file when its form is sent. */
function chosen(control) {
  return /** @type {File} */ (control.files?.[0]);
}
