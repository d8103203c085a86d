/** Shows that work is under way, and what went wrong with it. */
import {byId, fill} from "./dom.js";

const STALL_MILLISECONDS = 3000;
const RECONNECT_MILLISECONDS = 1000;

/** The server could not be reached, so the request is worth repeating once it can. */
export class ConnectionError extends Error {}

let jobs = 0;
let stalledRequests = 0;
let failure = "";
let reconnectTimer = 0;

/** @type {Set<() => unknown>} The jobs that have failed. */
const retries = new Set();

function showProblem() {
  const text = failure || (stalledRequests ? "The server is slow to answer. What is faded is out of date." : "");
  fill(byId("problem-text"), text);
  byId("problem").hidden = !text;
  byId("retry").hidden = !failure;
}

function retryAll() {
  clearTimeout(reconnectTimer);
  failure = "";
  showProblem();
  const waiting = [...retries];
  retries.clear();
  for (const retry of waiting) retry();
}

/** Asks for a small file until the server answers, and then repeats what failed. */
function reconnect() {
  clearTimeout(reconnectTimer);
  const probe = () => fetch("theme.css", {signal: AbortSignal.timeout(STALL_MILLISECONDS)}).then(retryAll, reconnect);
  reconnectTimer = setTimeout(probe, RECONNECT_MILLISECONDS);
}

/** Tells the user if the function that it returns is not called soon. */
export function watchForStall() {
  let stalled = false;
  const timer = setTimeout(() => {
    stalled = true;
    stalledRequests++;
    showProblem();
  }, STALL_MILLISECONDS);
  return () => {
    clearTimeout(timer);
    if (!stalled) return;
    stalledRequests--;
    showProblem();
  };
}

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
    failure = /** @type {Error} */ (error).message;
    showProblem();
    if (error instanceof ConnectionError) reconnect();
  }
  end();
}

/** Returns a function that runs the action once its calls have paused. @param {number} milliseconds @param {() => void} action */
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

byId("retry").onclick = retryAll;
