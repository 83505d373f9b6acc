// The audit log: every change, who made it and when.

import { t } from "../core/i18n.js";
import { EVENT_TYPES } from "../core/labels.js";
import { pageHeader } from "../ui/parts.js";
import { eventBrowser } from "../ui/records.js";

/** @type {import("../core/navigation.js").Page} */
export async function auditPage() {
  const header = pageHeader(t("Audit log"), { about: t("Every change, newest first.") });
  return [header, await eventBrowser({}, EVENT_TYPES)];
}
