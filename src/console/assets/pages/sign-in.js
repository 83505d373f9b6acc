// Signing in with an API key.

import { div, h, replace } from "../core/dom.js";
import { Problem, request } from "../core/http.js";
import { t } from "../core/i18n.js";
import { session } from "../core/session.js";
import { field, form, input, submitButton } from "../ui/form.js";
import { brand, languageButton } from "../ui/frame.js";

/** @import {Me} from "../../api.js" */

/** @returns {Promise<Me>} The owner of the tab's key, after asking for one if need be. */
export async function signIn() {
  const stored = session.key;
  const me = stored && (await begin(stored).catch(() => undefined));
  return me || new Promise(askForKey);
}

/** @param {(me: Me) => void} signedIn */
function askForKey(signedIn) {
  const key = input("key", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    value: session.key,
  });
  const hint = t("The first admin key is printed when Couponce first starts.");
  const body = form(
    async () => signedIn(await begin(key.value.trim())),
    field(t("API key"), key, hint),
    submitButton(t("Sign in")),
  );
  const panel = div("card", h("h1", {}, t("Sign in to the console")), body);
  replace(document.body, h("main", { class: "sign-in" }, brand(), panel, languageButton()));
  key.focus();
}

/** @param {string} key */
async function begin(key) {
  const refuse = (/** @type {string} */ detail) => new Problem({ code: "refused", field: "key", detail });
  const unknown = refuse(t("That key is not known. It may have been rotated or deleted."));
  // No header can carry anything else.
  if (!/^[ -~]+$/.test(key)) throw unknown;
  const response = await request("GET", "/me", { key }).catch((error) => {
    if (error.code === "signature_invalid")
      throw refuse(t("That key must sign its requests, so it cannot sign in here."));
    throw error.code === "unauthenticated" ? unknown : error;
  });
  /** @type {Me} */
  const me = await response.json();
  session.begin(key, me);
  return me;
}
