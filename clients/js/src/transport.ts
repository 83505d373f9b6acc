/** One HTTP exchange, replaceable where there is no `fetch`. */

export interface HttpRequest {
  method: string;
  url: string;
  headers: Record<string, string>;
  body?: string;
  timeoutMs: number;
}

export interface HttpResponse {
  status: number;
  /** Names may be in any letter case. */
  headers: Record<string, string>;
  body: string;
}

/** Resolves with any answer, whatever its status. Rejects when none arrives within `timeoutMs`. */
export type Transport = (request: HttpRequest) => Promise<HttpResponse>;

export const fetchTransport: Transport = async ({ url, timeoutMs, ...init }) => {
  // Not AbortSignal.timeout, which the web views of older phones lack.
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), timeoutMs);
  try {
    const response = await fetch(url, { ...init, signal: abort.signal });
    const headers = Object.fromEntries(response.headers);
    return { status: response.status, headers, body: await response.text() };
  } finally {
    clearTimeout(timer);
  }
};
