/** Where answers come from: the server, or the data inside a report. */
/** @import {Answers, Query} from "./types.js" */
import {ConnectionError, watchForStall} from "./activity.js";

const TIMEOUT_MILLISECONDS = 60000; // A tunnel that has died may never close its connections.

const embedded = document.getElementById("report-data");
const token = new URLSearchParams(location.search).get("token") ?? "";

/** @type {Answers | null} A report's answers: one for each route that its page uses, for the whole trace. */
export const report = embedded && JSON.parse(embedded.textContent ?? "");

/**
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {Query} query
 * @returns {Promise<Answers[Route]>}
 */
export async function ask(route, query = {}) {
  if (report) return report[route];
  const parameters = new URLSearchParams({token});
  for (const [name, value] of Object.entries(query))
    if (value !== undefined && value !== "") parameters.set(name, String(value));
  const answered = watchForStall();
  let response, text;
  try {
    response = await fetch(`api/${route}?${parameters}`, {signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS)});
    text = await response.text();
  } catch {
    throw new ConnectionError("The server does not answer. Check that tracemill view, and any SSH tunnel, still runs.");
  } finally {
    answered();
  }
  if (response.status === 403)
    throw new Error("The server refused this address. Open the whole one that tracemill view printed, with its token.");
  const answer = JSON.parse(text);
  if (!response.ok) throw new Error(answer.error);
  return answer;
}
