// The claim page: one button that gives one coupon, however it is clicked and whatever the network does.

import { Claimer, CouponceError, guardButton } from "couponce";

const button = /** @type {HTMLButtonElement} */ (document.querySelector("button"));
const status = /** @type {HTMLOutputElement} */ (document.querySelector("output"));

/** @type {{baseUrl: string, userId: string, coupon: import("couponce").CouponRef}} */
const { baseUrl, userId, coupon } = await (await fetch("/offer")).json();
const claimer = new Claimer({
  baseUrl,
  userId,
  fetchTokens: async () => (await fetch("/tokens", { method: "POST" })).json(),
});

/** @type {Record<string, string>} */
const REFUSALS = {
  not_started: "This offer has not started yet.",
  ended: "This offer has ended.",
  sold_out: "Sorry, they have all gone.",
  sold_out_today: "Today's have all gone. Come back tomorrow.",
};

/** @param {Promise<import("couponce").ClaimResult | undefined>} claiming */
async function show(claiming) {
  try {
    const result = await claiming;
    status.value = result ? `It's yours. Coupon ${result.claim.id}` : "";
  } catch (error) {
    if (!(error instanceof CouponceError)) throw error;
    status.value = error.mayHaveApplied
      ? "We could not confirm your coupon. Try again: you will not get it twice."
      : (REFUSALS[error.code] ?? "That did not work. Please try again.");
  }
}

guardButton(button, () => {
  status.value = "Claiming…";
  return show(claimer.claim(coupon));
});
await show(claimer.resume(coupon));
button.disabled = false;
// If this fails, the click fetches a token itself.
claimer.prefetch(coupon).catch(console.warn);
