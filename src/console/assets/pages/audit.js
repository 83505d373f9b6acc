// The audit log: every change, who made it and when.

import { div, replace } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { EVENT_TYPES, label } from "../core/labels.js";
import { select } from "../ui/form.js";
import { empty, pageHeader } from "../ui/parts.js";
import { eventTable } from "../ui/records.js";

/** @type {import("../core/navigation.js").Page} */
export async function auditPage() {
  const events = div("card", await eventTable({}));
  const types = EVENT_TYPES.map((type) => /** @type {[string, string]} */ ([type, label(type)]));
  const filter = select("type", [["", t("All events")], ...types]);
  filter.ariaLabel = t("Event");
  filter.onchange = async () => {
    const type = filter.value;
    const found = await eventTable({ type }).catch((error) => empty(error.message));
    if (filter.value === type) replace(events, found);
  };
  return [pageHeader(t("Audit log"), { about: t("Every change, newest first."), actions: filter }), events];
}
