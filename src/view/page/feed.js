/**
 * Asks the server for what a part of the page needs. One request is under way at a time, and only the latest query
 * follows it, so a slow connection skips views and does not fall behind.
 */
import {attempt, debounced} from "./activity.js";

const POLL_MILLISECONDS = 250;

/**
 * Returns a function that takes the query now wanted, or null for none. An answer that is still loading is asked again.
 *
 * @template Query
 * @template {object} Answer
 * @param {(query: Query) => Promise<Answer>} load
 * @param {(answer: Answer, query: Query) => void} receive
 * @param {HTMLElement} [shown] The element that shows the answer. It is faded while that is out of date.
 */
export function feed(load, receive, shown) {
  /** @type {Query | null} */
  let wanted = null;
  let answered = "";
  let running = false;

  const markStale = (/** @type {boolean} */ stale) => shown?.classList.toggle("stale", stale);

  const poll = debounced(POLL_MILLISECONDS, () => {
    answered = "";
    run();
  });

  async function catchUp() {
    running = true;
    try {
      while (wanted !== null && JSON.stringify(wanted) !== answered) {
        const query = wanted;
        markStale(true);
        const answer = await load(query);
        if (wanted === null) break;
        answered = JSON.stringify(query);
        markStale(false);
        receive(answer, query);
        if ("state" in answer && answer.state === "loading") poll();
      }
      markStale(false);
    } finally {
      running = false;
    }
  }

  function run() {
    if (!running) void attempt(catchUp, run);
  }

  return (/** @type {Query | null} */ query) => {
    wanted = query;
    if (query !== null) return run();
    answered = "";
    markStale(false);
  };
}
