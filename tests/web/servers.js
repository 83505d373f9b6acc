// Starts the real programs that the tests talk to, each on a free port.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Api } from "couponce";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const ADMIN_KEY = "admin-key-for-the-browser-tests-0123456789";

/**
 * Runs a program until `stop`, and resolves once it has printed its address.
 * @param {string[]} command
 * @param {Record<string, string>} env
 * @param {RegExp} addressLine
 */
export async function startProgram([program = "", ...args], env, addressLine) {
  const child = spawn(program, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  /** @type {string} */
  const url = await new Promise((resolve, reject) => {
    exited.then(([code]) => reject(new Error(`${program} exited with ${code}`)), reject);
    createInterface(child.stdout).on("line", (line) => {
      const address = addressLine.exec(line)?.[1];
      if (address) resolve(`http://${address}`);
    });
  });
  const stop = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  return { url, stop };
}

/**
 * Couponce on an empty SQLite database. `COUPONCE_BINARY` names a build other than the debug one.
 * @param {Record<string, string>} [settings]
 */
export async function startCouponce(settings = {}) {
  const folder = await mkdtemp(join(tmpdir(), "couponce-web-"));
  const binary = process.env.COUPONCE_BINARY ?? join(ROOT, "target/debug/couponce");
  const env = {
    COUPONCE_LISTEN: "127.0.0.1:0",
    COUPONCE_METRICS_LISTEN: "127.0.0.1:0",
    COUPONCE_DATABASE_URL: `sqlite://${folder}/couponce.db`,
    COUPONCE_ADMIN_KEY: ADMIN_KEY,
    ...settings,
  };
  const { url, stop } = await startProgram([binary, "serve"], env, /"listening".*"address":"([^"]+)"/);
  const api = new Api({ baseUrl: url, apiKey: ADMIN_KEY });
  return {
    url,
    api,
    /**
     * An activity whose one coupon nothing but idempotency keeps a user from claiming again.
     * @param {string} id Escaped as in a path.
     * @param {object} [overrides] Fields of the coupon.
     */
    async repeatableCoupon(id, overrides = {}) {
      const discount = { kind: "amount", amount: "5.00" };
      const limits = { stock: 1000, per_user: { total: 100 }, debounce_seconds: 0 };
      const coupons = [{ id: "5-off", name: "5 off", discount, ...limits, ...overrides }];
      await api.request("PUT", `/v1/activities/${id}`, {
        name: decodeURIComponent(id),
        currency: "USD",
        coupons,
      });
      return { activity_id: id, coupon_id: "5-off" };
    },
    /** @param {string} user */
    async wallet(user) {
      /** @type {{data: import("couponce").Claim[]}} */
      const { data } = await api.request("GET", `/v1/users/${encodeURIComponent(user)}/claims`);
      return data;
    },
    async stop() {
      await stop();
      await rm(folder, { recursive: true });
    },
  };
}

/**
 * @param {string} what
 * @param {() => boolean | Promise<boolean>} condition
 */
export async function until(what, condition) {
  const deadline = Date.now() + 30_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Timed out waiting until ${what}`);
    await sleep(20);
  }
}
