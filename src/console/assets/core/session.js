// Who is signed in, and what their role is offered. The server enforces the roles; this only hides.

/** @import {Me} from "../../api.js" */

const STORED_KEY = "couponce.key";

/** @type {Me | undefined} */
let me;

/** The key lasts as long as the tab, and is never a cookie, so no other site can make use of it. */
export const session = {
  get key() {
    return sessionStorage.getItem(STORED_KEY);
  },
  get me() {
    return me;
  },
  /**
   * @param {string} key
   * @param {Me} owner
   */
  begin(key, owner) {
    sessionStorage.setItem(STORED_KEY, key);
    me = owner;
  },
  end() {
    sessionStorage.removeItem(STORED_KEY);
    location.reload();
  },
};

/**
 * Whether the signed-in key has one of `roles`. An admin has them all.
 * @param {Me["role"][]} roles
 */
export function may(...roles) {
  return me !== undefined && (me.role === "admin" || roles.includes(me.role));
}
