/** Sends one request, unchanged, until it has a definite answer or runs out of attempts. */

import { CouponceError } from "./error.js";
import { fetchTransport, type HttpRequest, type HttpResponse, type Transport } from "./transport.js";
import type { Problem } from "./types.js";

export interface RetryOptions {
  /** Default: `fetch`. */
  transport?: Transport;
  /** For each attempt. Default: 15,000, since the server answers within 12 s. */
  timeoutMs?: number;
  /** Counting the first. Default: 6. */
  attempts?: number;
  /** The longest first pause; it doubles with each attempt. Default: 250. */
  baseDelayMs?: number;
  /** The longest pause. A longer `Retry-After` ends the attempts. Default: 10,000. */
  maxDelayMs?: number;
}

const RETRIED_STATUSES = new Set([0, 408, 429, 500, 502, 503, 504]);

export async function send<T>(request: Omit<HttpRequest, "timeoutMs">, options: RetryOptions): Promise<T> {
  const { transport = fetchTransport, timeoutMs = 15_000, attempts = 6 } = options;
  const { baseDelayMs = 250, maxDelayMs = 10_000 } = options;
  let mayHaveApplied = false;
  for (let attempt = 1; ; attempt++) {
    const response = await transport({ ...request, timeoutMs }).catch(noAnswer);
    const { status } = response;
    const body = status === 204 ? null : parse(response.body);
    const succeeded = status >= 200 && status < 300;
    if (succeeded && body !== undefined) return body as T;

    const problem = asProblem(body, status);
    // A 200 that is not JSON comes from something in between, such as a Wi-Fi sign-in page.
    const unknown = succeeded || status === 0 || (status >= 500 && problem.code !== "unavailable");
    // "Not applied" speaks for one attempt only: it does not clear the doubt left by an earlier one.
    mayHaveApplied ||= unknown;
    const retryAfterMs = retryAfter(response);
    const retriable = succeeded || RETRIED_STATUSES.has(status);
    if (!retriable || attempt >= attempts || retryAfterMs > maxDelayMs) {
      throw new CouponceError(problem, status, mayHaveApplied && !wasDecided(status));
    }
    // Jitter comes on top of Retry-After, or everyone who was turned away returns at once.
    const jitterMs = Math.random() * Math.min(maxDelayMs, baseDelayMs * 2 ** (attempt - 1));
    await new Promise((resolve) => setTimeout(resolve, retryAfterMs + jitterMs));
  }
}

/** The server looks for an earlier answer before it refuses, so a refusal settles all attempts. */
export function wasDecided(status: number): boolean {
  return status === 409;
}

function noAnswer(cause: unknown): HttpResponse {
  const detail = `No answer arrived: ${cause instanceof Error ? cause.message : JSON.stringify(cause)}`;
  return { status: 0, headers: {}, body: JSON.stringify({ code: "network", detail }) };
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function asProblem(body: unknown, status: number): Problem {
  const problem = body as Problem | null | undefined;
  if (typeof problem?.code === "string" && typeof problem.detail === "string") return problem;
  return { code: "bad_response", detail: `The answer (HTTP ${status}) did not come from Couponce.` };
}

function retryAfter({ headers }: HttpResponse): number {
  const header = Object.entries(headers).find(([name]) => name.toLowerCase() === "retry-after");
  return (Number(header?.[1]) || 0) * 1000;
}
