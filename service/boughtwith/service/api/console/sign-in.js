// Asks for a token, and learns from the service whose it is.

import { call, forgetUser, saveUser } from "./api.js";

const REFUSALS = {
  401: "That token is wrong. Check that you copied all of it.",
  403: "That token is for a shop's servers. The console needs a merchandiser's or the admin token.",
};

const page = document.getElementById("sign-in");
const field = document.getElementById("token");
const problem = document.getElementById("sign-in-problem");
let attempt = new AbortController();

/** Calls `then` once a token is accepted. A `token` is tried at once. */
export function askForToken(then, { message = "", token } = {}) {
  forgetUser();
  document.title = "Sign in · boughtwith";
  page.hidden = false;
  problem.textContent = message;
  field.focus();
  field.form.onsubmit = (event) => {
    event.preventDefault();
    signIn(field.value.trim(), then);
  };
  if (token) {
    field.value = token;
    signIn(token, then);
  }
}

async function signIn(token, then) {
  attempt.abort();
  const { signal } = (attempt = new AbortController());
  problem.textContent = "";
  field.form.ariaBusy = true;
  const { user, refusal } = await identify(token);
  if (signal.aborted) return;
  field.form.ariaBusy = false;
  field.ariaInvalid = Boolean(refusal);
  if (refusal) {
    problem.textContent = refusal;
    field.select();
    return;
  }
  saveUser(token, user);
  field.value = "";
  page.hidden = true;
  then();
}

async function identify(token) {
  if (/[^ -~]/.test(token)) return { refusal: REFUSALS[401] }; // A header could not carry it.
  try {
    return { user: await call("GET", "me", { token }) };
  } catch (error) {
    return { refusal: REFUSALS[error.status] ?? error.message };
  }
}
