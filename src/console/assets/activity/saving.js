// Reads and writes an activity's definition, so that nobody overwrites an edit they have not seen.

import { Problem, request, url } from "../core/http.js";
import { t } from "../core/i18n.js";

/** @import {Activity} from "../../api.js" */

/** @param {string} id */
export async function read(id) {
  const response = await request("GET", url`/activities/${id}`);
  /** @type {Activity} */
  const activity = await response.json();
  // A proxy that compresses answers marks their ETags as weak.
  return { activity, etag: response.headers.get("etag")?.replace(/^W\//, "") };
}

/**
 * @param {string} id
 * @param {object} json
 * @param {string} [etag] None for a new activity.
 */
export async function save(id, json, etag) {
  const headers = etag ? { "if-match": etag } : undefined;
  await request("PUT", url`/activities/${id}`, { json, headers }).catch((error) => {
    const { code } = error;
    if (code === "version_required") {
      throw new Problem({ code, field: "id", detail: t("Another activity has this id.") });
    }
    if (code === "version_mismatch") {
      const detail = t(
        "Someone else changed this activity after you opened it, so nothing was saved. Start again from their version.",
      );
      throw new Problem({ code, detail });
    }
    throw error;
  });
}
