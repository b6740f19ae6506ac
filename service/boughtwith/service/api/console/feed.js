// Keeps a region of the page up to date with the service, through loading, errors and late answers.

import { ApiError, session } from "./api.js";
import { show } from "./dom.js";
import { failure, loading, outdated } from "./parts/states.js";

const RETRY_MS = 2_000;
const SLOW_MS = 5_000;
const SLOW = new ApiError(0, "The service has not answered for some seconds.");

/**
 * `load(question, signal)` fetches, and `draw(answer, question)` gives what `region` then shows.
 * With `everyMs` the question is asked again that long after each answer, and it always is after an
 * action. `life` ends it all.
 */
export function feed(region, life, { load, draw, everyMs }) {
  let question, timer;
  let drawn = null; // The last answer to `question`, which stays up if a refresh fails.
  let request = new AbortController();

  function stop() {
    clearTimeout(timer);
    request.abort();
  }

  function later(delayMs) {
    timer = setTimeout(() => (document.hidden ? later(delayMs) : refresh()), delayMs);
  }

  function complain(error) {
    show(region, drawn ? [outdated(error), drawn()] : failure(error, refresh));
    region.ariaBusy = false;
  }

  async function refresh() {
    stop();
    if (life.aborted) return;
    const { signal } = (request = new AbortController());
    const slow = setTimeout(() => signal.aborted || complain(SLOW), SLOW_MS);
    try {
      const answer = await load(question, signal);
      if (signal.aborted) return;
      drawn = () => draw(answer, question);
      show(region, drawn());
      region.ariaBusy = false;
      if (everyMs) later(everyMs);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (signal.aborted) return;
      complain(error);
      if (error.mayPass) later(RETRY_MS);
    } finally {
      clearTimeout(slow);
    }
  }

  function ask(next) {
    [question, drawn] = [next, null];
    if (!region.hasChildNodes()) show(region, loading());
    region.ariaBusy = true;
    session.addEventListener("changed", refresh, { signal: life });
    refresh();
  }

  life.addEventListener("abort", stop);
  return { ask, refresh };
}
