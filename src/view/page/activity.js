/** Shows that work is under way, and what went wrong with it. */
import {byId, fill} from "./dom.js";

let jobs = 0;

/** @type {Set<() => unknown>} What "Try again" does. */
const retries = new Set();

/** Marks the page as busy until the function that it returns is called. */
export function begin() {
  if (jobs++ === 0) document.body.setAttribute("aria-busy", "true");
  return () => {
    if (--jobs === 0) document.body.setAttribute("aria-busy", "false");
  };
}

/** Runs a job, and reports its failure. @param {() => Promise<void>} job @param {() => unknown} retry */
export async function attempt(job, retry = () => attempt(job)) {
  const end = begin();
  try {
    await job();
  } catch (error) {
    retries.add(retry);
    fill(byId("problem-text"), /** @type {Error} */ (error).message);
    byId("problem").hidden = false;
  }
  end();
}

/** The action, put off until calls have paused. @param {number} milliseconds @param {() => void} action */
export function debounced(milliseconds, action) {
  let timer = 0;
  let end = () => {};
  return () => {
    if (timer) clearTimeout(timer);
    else end = begin();
    timer = setTimeout(() => {
      const finish = end;
      timer = 0;
      action();
      finish();
    }, milliseconds);
  };
}

byId("retry").onclick = () => {
  byId("problem").hidden = true;
  const waiting = [...retries];
  retries.clear();
  for (const retry of waiting) retry();
};
