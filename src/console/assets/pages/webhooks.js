// Webhooks: where events are sent, and the deliveries that have not arrived.

import { div, h, replace } from "../core/dom.js";
import { count, dateTime } from "../core/format.js";
import { getAll, post, request, url } from "../core/http.js";
import { t } from "../core/i18n.js";
import { EVENT_TYPES, label } from "../core/labels.js";
import { redraw } from "../core/navigation.js";
import { ask, showSecrets } from "../ui/dialog.js";
import { field, input } from "../ui/form.js";
import { button, card, empty, pageHeader, segments, toast } from "../ui/parts.js";
import { pagedTable } from "../ui/table.js";

/** @import {Delivery, Webhook} from "../../api.js" */

/** @type {import("../core/navigation.js").Page} */
export async function webhooksPage() {
  /** @type {Webhook[]} */
  const webhooks = await getAll("/webhooks");
  const actions = button(t("New webhook"), create, { kind: "primary", icon: "plus" });
  return [
    pageHeader(t("Webhooks"), { about: t("Tell your other systems when something happens."), actions }),
    ...(await Promise.all(webhooks.map(webhookCard))),
    webhooks.length === 0 && div("card", empty(t("No webhooks yet."))),
  ];
}

/** @param {Webhook} webhook */
async function webhookCard(webhook) {
  /** @type {import("../ui/table.js").Column<Delivery>[]} */
  const columns = [
    [t("Event"), (delivery) => label(delivery.payload.type)],
    [t("Time"), (delivery) => dateTime(delivery.payload.timestamp), "time"],
    [t("Attempts"), (delivery) => count(delivery.attempts)],
    [t("Last error"), (delivery) => delivery.last_error],
  ];
  const deliveries = div("");
  const show = async (/** @type {string} */ state) => {
    const path = url`/webhooks/${webhook.id}/deliveries?state=${state}`;
    replace(
      deliveries,
      await pagedTable(path, columns, t("None so far.")).catch((error) => empty(error.message)),
    );
  };
  await show("failed");
  const replay = async () => {
    await post(url`/webhooks/${webhook.id}/replay`);
    toast(t("The failed deliveries will be sent again."));
    redraw();
  };
  const actions = div(
    "row",
    button(t("Resend failed"), replay, { kind: "small" }),
    button(t("Delete"), () => remove(webhook), { kind: "small" }),
  );
  const states = segments(
    t("Deliveries"),
    [
      [t("Failed deliveries"), "failed"],
      [t("Waiting deliveries"), "pending"],
    ],
    "failed",
    show,
  );
  return card(
    webhook.url,
    { about: webhook.event_types.map(label).join(" · "), actions },
    div("row", states),
    deliveries,
  );
}

function create() {
  const address = input("url", { type: "url", required: true, placeholder: "https://" });
  // Imports send no webhooks.
  const boxes = EVENT_TYPES.filter((type) => type !== "claim.imported").map((value) =>
    input("event_types", { type: "checkbox", value, checked: value === "claim.created" }),
  );
  const events = h(
    "fieldset",
    {},
    h("legend", {}, t("Events to send")),
    div(
      "checks",
      boxes.map((box) => field(label(box.value), box)),
    ),
  );
  ask(
    { title: t("New webhook"), action: t("Create webhook") },
    [field(t("URL"), address), events],
    async () => {
      const event_types = boxes.filter((box) => box.checked).map((box) => box.value);
      /** @type {{secret: string}} */
      const { secret } = await post("/webhooks", { url: address.value, event_types });
      showSecrets(t("The webhook's secret"), [[t("Signing secret"), secret]]).then(redraw);
    },
  );
}

/** @param {Webhook} webhook */
function remove({ id, url: name }) {
  const about = t("Its waiting deliveries are dropped too.");
  ask({ title: t("Delete {name}?", { name }), about, action: t("Delete"), danger: true }, [], async () => {
    await request("DELETE", url`/webhooks/${id}`);
    toast(t("Deleted."));
    redraw();
  });
}
