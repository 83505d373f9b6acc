// API keys: creating, rotating and deleting them.

import { div, h } from "../core/dom.js";
import { count, dateTime } from "../core/format.js";
import { getAll, post, request, url } from "../core/http.js";
import { t } from "../core/i18n.js";
import { label } from "../core/labels.js";
import { redraw } from "../core/navigation.js";
import { session } from "../core/session.js";
import { ask, showSecrets } from "../ui/dialog.js";
import { field, input, select } from "../ui/form.js";
import { badge, button, pageHeader, toast } from "../ui/parts.js";
import { table } from "../ui/table.js";

/** @import {ApiKey} from "../../api.js" */

/** @type {import("../core/navigation.js").Page} */
export async function keysPage() {
  /** @type {import("../ui/table.js").Column<ApiKey>[]} */
  const columns = [
    [
      t("Name"),
      (key) =>
        div("", h("strong", {}, key.name), isMine(key) && div("note", t("You are signed in with this key"))),
    ],
    [t("Role"), (key) => badge(key.role)],
    [t("Signature"), (key) => (key.require_signature ? t("Required") : t("Not required"))],
    [t("Requests a second"), (key) => (key.rate ? count(key.rate) : t("No limit"))],
    [t("Created at"), (key) => dateTime(key.created_at, undefined, "short"), "time"],
    ["", keyActions, "actions"],
  ];
  const actions = button(t("New key"), create, { kind: "primary", icon: "plus" });
  const about = t("Give each person and each service a key of their own. The audit log shows its name.");
  return [
    pageHeader(t("API keys"), { about, actions }),
    div("card", table(columns, await getAll("/api-keys"))),
  ];
}

/** @param {ApiKey} key */
function isMine(key) {
  return key.id === session.me?.id;
}

/** @param {ApiKey} key */
function keyActions(key) {
  return div(
    "row end",
    button(t("Rotate"), () => rotate(key), { kind: "small" }),
    !isMine(key) && button(t("Delete"), () => remove(key), { kind: "small" }),
  );
}

function create() {
  const duties = {
    viewer: t("reads, with codes masked"),
    operator: t("activities, codes and grants"),
    service: t("claims, checkout and orders"),
    finance: t("cash rewards, payouts and adjustments"),
    admin: t("everything"),
  };
  const name = input("name", { required: true });
  const role = select(
    "role",
    Object.entries(duties).map(([code, duty]) => [code, `${label(code)} – ${duty}`]),
  );
  const rate = input("rate", { type: "number", min: 1, placeholder: t("No limit") });
  const signed = input("require_signature", { type: "checkbox" });
  const fields = [
    field(t("Name"), name),
    field(t("Role"), role),
    field(t("Requests a second"), rate),
    field(t("Require signed requests"), signed, t("For services only: such a key cannot sign in here.")),
  ];
  ask({ title: t("New key"), action: t("Create key") }, fields, async () => {
    const wanted = { name: name.value.trim(), role: role.value, require_signature: signed.checked };
    reveal(await post("/api-keys", { ...wanted, rate: rate.valueAsNumber || undefined }));
  });
}

/** @param {ApiKey} key */
function rotate(key) {
  const about = t("It gets a new secret. Whatever uses the old one stops working.");
  ask(
    { title: t("Rotate {name}?", { name: key.name }), about, action: t("Rotate"), danger: true },
    [],
    async () => {
      /** @type {ApiKey} */
      const rotated = await post(url`/api-keys/${key.id}/rotate`);
      if (isMine(key) && rotated.key) session.begin(rotated.key, rotated);
      reveal(rotated);
    },
  );
}

/** @param {ApiKey} key */
function remove({ id, name }) {
  const about = t("Whatever uses it stops working within seconds. This cannot be undone.");
  ask({ title: t("Delete {name}?", { name }), about, action: t("Delete"), danger: true }, [], async () => {
    await request("DELETE", url`/api-keys/${id}`);
    toast(t("Deleted."));
    redraw();
  });
}

/** @param {ApiKey} key */
function reveal({ name, key, signing_secret }) {
  showSecrets(t("The key for {name}", { name }), [
    [t("API key"), key],
    [t("Signing secret"), signing_secret],
  ]).then(redraw);
}
