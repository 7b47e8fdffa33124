// Calls to the service. The session's cookie goes with each.

import { _, language } from "./i18n.js";
import { recall } from "./storage.js";

let signInAgain = null;

/** When the session has ended, a call awaits `ask(method)`, and is sent again on a true. */
export function whenSignedOut(ask) {
  signInAgain = ask;
}

export class ApiError extends Error {
  constructor(status, body) {
    super(body.message);
    Object.assign(this, { status, code: body.code, problems: body.problems ?? [], body });
  }
}

/** A path with each value escaped: path`/evals/${name}/runs`. */
export function path(parts, ...values) {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

export function url(route, query = {}) {
  const pairs = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return `api/v1${route}${pairs.length ? `?${new URLSearchParams(pairs)}` : ""}`;
}

/** Returns the reply's `data` and `headers`, or throws an ApiError. */
export async function request(method, route, { query, ...options } = {}) {
  const attempt = () => call(method, url(route, query), options);
  const proof = recall("proof");
  return attempt().catch(async (error) => {
    if (error.status !== 401) throw error;
    const renewed = recall("proof") !== proof || (await signInAgain?.(method));
    if (!renewed) throw new ApiError(401, { code: error.code, message: _("You are signed out.") });
    return attempt();
  });
}

/** As `request`, for an address outside the API. */
export async function call(method, address, { body, headers, signal, parse = JSON.parse } = {}) {
  const response = await fetch(address, {
    method,
    signal,
    headers: {
      "Accept-Language": language(),
      "Content-Type": "application/json",
      "X-Markscheme-Proof": recall("proof") ?? "",
      ...headers,
    },
    body: body === undefined ? undefined : JSON.stringify(body),
  }).catch((error) => {
    if (signal?.aborted) throw error;
    const message = _("The server can't be reached. Is markscheme serve still running?");
    throw new ApiError(0, { code: "UNREACHABLE", message });
  });
  const isJson = response.headers.get("Content-Type")?.includes("json") && response.status !== 204;
  const data = isJson ? parse(await response.text()) : null;
  if (response.ok) return { data, headers: response.headers };
  const message = _("The server answered with status {status}.", { status: response.status });
  throw new ApiError(response.status, data ?? { code: "INTERNAL", message });
}

export async function get(route, query, signal) {
  return (await request("GET", route, { query, signal })).data;
}

export async function send(method, route, body, headers) {
  return (await request(method, route, { body, headers })).data;
}
