// Calls to the daemon. URLs are relative, so that the page works under any prefix of a proxy.

import { askForToken, token } from "./sign-in.js";
import { rewordAdvice, rewordError } from "./wording.js";

/** @typedef {Record<string, string | number | boolean | null | undefined>} Params */

export class ApiError extends Error {
  /**
   * @param {number} status 0 if there was no reply.
   * @param {string} text
   * @param {string} hint
   */
  constructor(status, text, hint) {
    super(text);
    this.status = status;
    this.hint = hint;
  }
}

/**
 * @param {string} path
 * @param {Params} params Those that are empty or false are left out.
 */
function urlOf(path, params) {
  const given = Object.entries(params).filter(([, value]) => value || value === 0);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return `api/v1/${path}${given.length ? `?${query}` : ""}`;
}

/** @param {Response} response */
async function errorOf(response) {
  const body = await response.json().catch(() => null);
  const text = body?.error ?? `The server answered ${response.status} ${response.statusText}`;
  return new ApiError(response.status, rewordError(text), rewordAdvice(body?.hint ?? ""));
}

/** @type {(error: ApiError) => void} */
let shutOut = () => {};

/** @param {typeof shutOut} listener Called when the daemon will not let this user read. */
export function onShutOut(listener) {
  shutOut = listener;
}

/**
 * To write, it asks for a token and tries again, while the daemon wants one and the user gives one.
 * @param {string} path
 * @param {Params} params
 * @param {RequestInit} options
 */
export async function request(path, params, options = {}) {
  for (;;) {
    const sent = token();
    const headers = new Headers(sent ? { Authorization: `Bearer ${sent}` } : {});
    const response = await fetch(urlOf(path, params), { ...options, headers }).catch((error) => {
      if (options.signal?.aborted) throw error;
      throw new ApiError(0, "Cannot reach the daemon", "Check that smolderd is running.");
    });
    if (response.ok) return response;
    const error = await errorOf(response);
    if (response.status !== 401 && response.status !== 403) throw error;
    if (token() !== sent) continue;
    if (!options.method) shutOut(error);
    const wantsToken = !!options.method && (response.status === 401 || !!sent);
    if (!wantsToken || !(await askForToken(sent ? error.message : ""))) throw error;
  }
}

/**
 * @param {string} path
 * @param {Params} params
 * @param {AbortSignal} [signal]
 */
export async function get(path, params = {}, signal) {
  return (await request(path, params, { signal })).json();
}

/**
 * @param {string} path
 * @param {Params} params
 * @param {Blob} [body]
 */
export async function post(path, params, body) {
  return (await request(path, params, { method: "POST", body })).json();
}
