/** The panel with the findings of `tracemill analyze`. */
/** @import {Finding, Findings, Window} from "./types.js" */
import {attempt} from "./activity.js";
import {KINDS} from "./colours.js";
import {div, element, fill, meter, placeholder, span} from "./dom.js";
import {feed} from "./feed.js";
import {counted, duration, percent} from "./format.js";
import {findCall, middleOf, reveal} from "./navigation.js";
import {ask, report} from "./source.js";
import {rowName} from "./trace.js";

/** @param {Finding} finding */
async function goToWorst({worst, function: index}) {
  const query = {row: worst.row, time: middleOf(worst), function: index < 0 ? undefined : index};
  reveal(worst, report ? {...worst, depth: 1, function: index} : await findCall(query));
}

/** @param {Finding} finding @param {number} most the greatest wait of any finding in the window */
function card(finding, most) {
  const {text, state, count, window: part, worst} = finding;
  const waits = `${counted(part.count, "wait")}${part.count < count ? " in this window" : ""}`;
  const longest = `worst ${duration(worst.end - worst.start)} on ${rowName(worst.row)}`;
  return element(
    "button",
    {className: `finding${part.count ? "" : " absent"}`, onclick: () => attempt(() => goToWorst(finding))},
    span("share", part.count ? duration(part.time) : "none", meter(part.time / most, KINDS.mpi.shades[0])),
    span("story", span("", text), span("aside", `${state} · ${waits} · ${longest}`)),
    span("link", "Show worst"),
  );
}

/** @param {Findings["efficiency"]} efficiency */
function factors({parallel, load_balance: balance, communication}) {
  const named = Object.entries({
    "Parallel efficiency": parallel,
    "Load balance": balance,
    Communication: communication,
  });
  const known = named.flatMap(([name, value]) =>
    value === null
      ? []
      : [div("factor", span("", name), element("strong", {}, percent(value)), meter(value, "var(--accent)"))],
  );
  return known.length > 0 && div("factors", element("h3", {}, "Whole run"), ...known);
}

/** @param {Findings} answer */
function content({state, error, none, notes, efficiency, findings}) {
  if (state === "loading") return [placeholder("Looking for waits…", "The timeline can be used meanwhile.")];
  if (state === "failed") return [placeholder("The analysis failed", error ?? "")];
  const most = Math.max(1, ...findings.map((finding) => finding.window.time));
  const cards = findings.length
    ? findings.map((finding) => card(finding, most))
    : [placeholder("No findings", none ?? "")];
  return [div("cards", ...cards, ...notes.map((note) => div("note", note))), factors(efficiency)];
}

/** @type {import("./panels.js").Panel} */
export const findingsPanel = (body) =>
  feed(
    (/** @type {Window} */ window) => ask("findings", window),
    (answer) => fill(body, ...content(answer)),
  );
