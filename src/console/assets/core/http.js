// Calls to the API, as the signed-in key.

import { chinese, t } from "./i18n.js";
import { label } from "./labels.js";
import { session } from "./session.js";

/** @import {List} from "../../api.js" */

export class Problem extends Error {
  /** @param {{code: string, detail: string, field?: string}} problem */
  constructor({ code, detail, field }) {
    // The server explains in English, so a Chinese reader gets the gist first.
    super(chinese && label(code) !== code ? `${label(code)}：${detail}` : detail);
    this.code = code;
    this.field = field;
  }
}

/**
 * A template tag for paths and links, which escapes each value: ids may hold any character.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} values
 */
export function url(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/**
 * @param {string} path
 * @param {Record<string, string | number | null | undefined>} parameters Empty ones are left out.
 */
export function withQuery(path, parameters) {
  const pairs = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  const query = pairs.map(([name, value]) => url`${name}=${String(value)}`).join("&");
  return query ? `${path}${path.includes("?") ? "&" : "?"}${query}` : path;
}

/**
 * @param {string} method
 * @param {string} path Under `/v1`.
 * @param {{json?: unknown, headers?: Record<string, string>, key?: string | null}} [options]
 */
export async function request(method, path, { json, headers, key = session.key } = {}) {
  const body = json === undefined ? undefined : JSON.stringify(json);
  const type = body && { "content-type": "application/json" };
  const init = { method, body, headers: { authorization: `Bearer ${key}`, ...type, ...headers } };
  const response = await fetch(`v1${path}`, { ...init, cache: "no-store" }).catch(() => {
    throw unreachable();
  });
  if (!response.ok) throw problemOf(response.status, await response.text());
  return response;
}

/**
 * @template T
 * @param {string} path
 * @returns {Promise<T>}
 */
export async function get(path) {
  return (await request("GET", path)).json();
}

/**
 * Like `get`, with `undefined` for what does not exist.
 * @template T
 * @param {string} path
 * @returns {Promise<T | undefined>}
 */
export async function find(path) {
  try {
    return await get(path);
  } catch (error) {
    if (error instanceof Problem && ["not_found", "invalid_request"].includes(error.code)) return undefined;
    throw error;
  }
}

/**
 * Every item of a short list.
 * @template T
 * @param {string} path
 */
export async function getAll(path) {
  /** @type {T[]} */
  const items = [];
  /** @type {string | null} */
  let cursor = null;
  do {
    /** @type {List<T>} */
    const page = await get(withQuery(path, { limit: 1000, cursor }));
    items.push(...page.data);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

/**
 * @template T
 * @param {string} path
 * @param {unknown} [json]
 * @returns {Promise<T>}
 */
export async function post(path, json) {
  return (await request("POST", path, { json })).json();
}

/**
 * Posts a file, through XMLHttpRequest because `fetch` reports no progress.
 * @template T
 * @param {string} path
 * @param {File} file
 * @param {(fraction: number) => void} onProgress
 * @returns {Promise<T>}
 */
export function upload(path, file, onProgress) {
  return new Promise((resolve, reject) => {
    const xhr = new XMLHttpRequest();
    xhr.open("POST", `v1${path}`);
    xhr.setRequestHeader("authorization", `Bearer ${session.key}`);
    xhr.setRequestHeader("content-type", "application/octet-stream");
    xhr.responseType = "json";
    xhr.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    xhr.onerror = () => reject(unreachable());
    xhr.onload = () => {
      if (xhr.status < 300 && xhr.response) resolve(xhr.response);
      else reject(problemOf(xhr.status, JSON.stringify(xhr.response)));
    };
    xhr.send(file);
  });
}

/**
 * Saves an export. A plain link would not do, since it cannot carry the key.
 * @param {string} path
 * @param {string} name
 */
export async function download(path, name) {
  save(await (await request("GET", path)).blob(), name);
}

/**
 * @param {Blob} blob
 * @param {string} name
 */
function save(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function unreachable() {
  return new Problem({ code: "network", detail: t("Couponce cannot be reached. Check your connection.") });
}

/**
 * @param {number} status
 * @param {string} body
 */
function problemOf(status, body) {
  // The key was deleted or rotated while in use.
  if (status === 401 && session.me) session.end();
  try {
    return new Problem(JSON.parse(body));
  } catch {
    const detail = t("The server answered with HTTP {status}.", { status: String(status) });
    return new Problem({ code: "bad_response", detail });
  }
}
