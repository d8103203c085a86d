/** What is known of the trace as a whole. It is filled once, before any other part starts. */
/** @import {Info, Rows} from "./types.js" */
import {ask, report} from "./source.js";

const POLL_MILLISECONDS = 100;

export const info = /** @type {Info} */ ({});
export const rows = /** @type {Rows} */ ({});

/** @param {(loading: Info) => void} onProgress */
export async function loadTrace(onProgress) {
  let answer;
  while ((answer = await ask("info")).state === "loading") {
    onProgress(answer);
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
  if (answer.state === "failed") throw new Error(answer.error ?? "");
  Object.assign(info, answer);
  Object.assign(rows, await ask("rows"));
}

/** @param {number} index */
export const functionName = (index) => info.functions[index].name || "(unnamed)";

/** @param {number} process */
export const processName = (process) => rows.processes[process] || `Process ${process}`;

/** @param {number} row */
export const threadName = (row) => rows.name[row] || `Location ${rows.id[row]}`;

/** @param {number} row */
export const rowName = (row) => [...new Set([processName(rows.process[row]), threadName(row)])].join(" · ");

/** The functions, those with the most time first. */
export const functionsByTime = () =>
  info.functions.map((entry, index) => ({...entry, index})).sort((a, b) => b.time - a.time);

/** What to call all the time that the page has. */
export const wholeScope = () => (info.partial ? "All that was read" : "Whole run");

export const hasDevices = () => rows.type.includes("gpu");

/** Whether there may be messages or launches to draw. */
export const hasArrows = () => !report && (info.messages || hasDevices());
