// Calls the admin API as the user that this tab has signed in.

import { duration } from "./format.js";

const TOKEN = "boughtwith.token";
const USER = "boughtwith.user";
const ACTION_MS = 8_000;
const QUESTION_MS = 30_000;
const NUMBERS = { change: "X-Change-Id", place: "X-Pin-Place" };

/** Sends "refused" when the service no longer takes the token, and "changed" after an action. */
export const session = new EventTarget();

const savedToken = () => sessionStorage.getItem(TOKEN);
/** Their `name` and `role`. */
export const user = () => JSON.parse(sessionStorage.getItem(USER));
export const isAdmin = () => user().role === "admin";
export const forgetUser = () => sessionStorage.clear();

export function saveUser(token, user) {
  sessionStorage.setItem(TOKEN, token);
  sessionStorage.setItem(USER, JSON.stringify(user));
}

export class ApiError extends Error {
  /** `status` is 0 if no answer came. `choices` are the ways on that the service offers. */
  constructor(status, message, choices = []) {
    super(message);
    this.choices = choices;
    this.status = status;
  }

  get mayPass() {
    return this.status === 0 || this.status >= 500;
  }
}

/**
 * `body` is sent as JSON, unless it is a file. A call with a `signal` is a question, which is safe
 * to give up on. Any other is an action that someone waits for, so it has less `patienceMs`.
 */
export async function call(method, path, options = {}) {
  const { query = {}, body, signal, token = savedToken() } = options;
  const { patienceMs = signal ? QUESTION_MS : ACTION_MS } = options;
  const isFile = body instanceof File;
  const search = query instanceof URLSearchParams ? query : toQuery(query);
  const timeout = AbortSignal.timeout(patienceMs);
  let response, text;
  try {
    response = await fetch(`v1/admin/${path}?${search}`, {
      method,
      headers: {
        Authorization: `Bearer ${token}`,
        "Content-Type": isFile ? "application/octet-stream" : "application/json",
      },
      body: isFile ? body : JSON.stringify(body),
      cache: "no-store",
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    text = await response.text();
  } catch {
    const wait = timeout.aborted ? ` within ${duration(patienceMs / 1_000)}` : "";
    throw new ApiError(0, `The service does not answer${wait}. Check that it is running.`);
  }
  // A proxy's error page is not JSON.
  const answer = response.headers.get("Content-Type")?.includes("json") && JSON.parse(text);
  if (response.ok && answer) return Object.assign(answer, numbersIn(response.headers));
  const error = new ApiError(
    response.status,
    answer?.detail ?? `The service answered with status ${response.status}.`,
    answer?.choices ?? [],
  );
  if (error.status === 401 && token === savedToken()) session.dispatchEvent(new Event("refused"));
  throw error;
}

/** What a write says in its headers: the id of its `change`, and a pin's `place`. */
function numbersIn(headers) {
  const given = Object.entries(NUMBERS).filter(([, header]) => headers.has(header));
  return Object.fromEntries(given.map(([name, header]) => [name, Number(headers.get(header))]));
}

/** For `catch`: a 404 gives null. */
export function nullIfMissing(error) {
  if (error.status !== 404) throw error;
  return null;
}

/** A list repeats its parameter, and blanks are left out. */
export function toQuery(fields) {
  const pairs = Object.entries(fields).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, value]),
  );
  return new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""));
}
