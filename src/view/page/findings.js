/** The panel with what `tracemill analyze` says: its blind spots first, then what to fix, the waits and the losses. */
/** @import {Cause, Device, Finding, Findings, Window} from "./types.js" */
import {attempt} from "./activity.js";
import {KINDS} from "./colours.js";
import {div, element, fill, meter, placeholder, span} from "./dom.js";
import {feed} from "./feed.js";
import {counted, duration, percent, sentence} from "./format.js";
import {searchFor} from "./matches.js";
import {around, findCall, fitted, markRows, middleOf} from "./navigation.js";
import {ask, report} from "./source.js";
import {info, rowName} from "./trace.js";
import {step} from "./undo.js";
import {change} from "./view.js";

const LEAST_LOSS = 0.0005;
const MOST_DEVICES = 8;

/** Zooms to the worst wait, with the row that waits, the one that it waits for, and the main cause. */
async function goToWorst(/** @type {Finding} */ {worst, late_row: lateRow, causes, function: index}) {
  const query = {row: worst.row, time: middleOf(worst), function: index < 0 ? undefined : index};
  const selected = report ? {...worst, depth: 1, function: index} : await findCall(query);
  const gesture = {};
  step({...around(worst.start, worst.end), selected}, gesture);
  const marks = [
    {row: worst.row, role: "waits"},
    {row: lateRow, role: "late"},
    {row: causes[0]?.row ?? -1, role: "cause"},
  ];
  markRows(marks, gesture);
}

/** A link that marks the cause's row, and its function on all rows. @param {Cause} cause */
function causeLink({text, row, function: index}) {
  if (row < 0) return span("", text);
  const onclick = (/** @type {MouseEvent} */ event) => {
    event.stopPropagation();
    change({search: index < 0 ? "" : searchFor(index)});
    markRows([{row, role: "cause"}]);
  };
  return element("button", {className: "link cause", onclick}, text);
}

/** @param {Finding} finding @param {number} most the greatest wait of any finding in the window */
function card(finding, most) {
  const {text, advice, state, count, causes, window: part = finding, worst} = finding;
  const scope = !finding.window ? " in the whole run" : part.count < count ? " in this window" : "";
  const waits = `${counted(part.count, "wait")}${scope}`;
  const longest = `worst ${duration(worst.end - worst.start)} on ${rowName(worst.row)}`;
  const shares = causes.flatMap((cause, at) => [`${at ? ", " : "Causes: "}${percent(cause.share)} `, causeLink(cause)]);
  return element(
    "div",
    {className: `finding${part.count ? "" : " absent"}`, onclick: () => attempt(() => goToWorst(finding))},
    span("share", part.count ? duration(part.time) : "none", meter(part.time / most, KINDS.mpi.shades[0])),
    span(
      "story",
      span("", text),
      span("aside", `${state} · ${waits} · ${longest}`),
      span("aside", ...shares),
      advice && span("", `Next: ${advice}`),
    ),
    element("button", {className: "link worst"}, "Show worst"),
  );
}

/** @param {Cause[]} causes */
function fixFirst(causes) {
  const lines = causes.map((cause) =>
    div("", causeLink(cause), span("aside", ` causes ${percent(cause.share)} of the waiting, ${duration(cause.time)}`)),
  );
  return lines.length > 0 && div("fix", element("strong", {}, "Fix this first"), div("", ...lines));
}

/** What each device did, with the most idle first. @param {Device[]} devices */
function deviceTable(devices) {
  if (!devices.length) return null;
  const shown = [...devices].sort((a, b) => b.idle - a.idle).slice(0, MOST_DEVICES);
  const title = shown.length < devices.length ? `The ${shown.length} most idle of ${devices.length} devices` : "Device";
  const heads = [title, "Kernels", "Communication", "Copies", "Idle"].map((head) => element("th", {}, head));
  const rows = shown.map(({text, row, kernels, communication, copies, idle}) => {
    const link = element("button", {className: "link", onclick: () => markRows([{row, role: "device"}])}, text);
    const cells = [link, ...[kernels, communication, copies, idle].map(percent)];
    return element("tr", {className: "inert"}, ...cells.map((cell) => element("td", {}, cell)));
  });
  const head = element("thead", {}, element("tr", {}, ...heads));
  return element("table", {className: "devices"}, head, element("tbody", {}, ...rows));
}

/** @param {string} name @param {number} share @param {string} colour */
const factor = (name, share, colour) =>
  div("factor", span("", name), element("strong", {}, percent(share)), meter(share, colour));

/** The efficiencies and the lost time, under the name of the window that they cover. @param {Findings} answer */
function factors({efficiency: {parallel, load_balance: balance, communication, devices}, measured, lost}) {
  if (parallel === null) return null;
  const named = Object.entries({
    "Parallel efficiency": parallel,
    "Load balance": balance,
    Communication: communication,
    "Device efficiency": devices,
  });
  const losses = Object.entries(lost).filter(([, share]) => share >= LEAST_LOSS);
  const [length, whole] = [duration(measured.until - measured.from), duration(info.end - info.start)];
  const onclick = () => step(fitted(measured.from, measured.until));
  return div(
    "factors",
    div(
      "measured",
      span("", `Efficiency ${measured.name} `),
      length !== whole && element("button", {className: "link", onclick}, `(${length} of ${whole})`),
    ),
    ...named.map(([name, share]) => share !== null && factor(name, share, "var(--accent)")),
    losses.length > 0 && element("h3", {}, "Time lost to"),
    ...losses.sort((a, b) => b[1] - a[1]).map(([name, share]) => factor(name, share, KINDS.mpi.shades[0])),
  );
}

/** @param {Findings} answer */
function content(answer) {
  const {state, error, verdict, none, notes, findings} = answer;
  if (state === "loading") return [placeholder("Looking for waits…", "The timeline can be used meanwhile.")];
  if (state === "failed") return [placeholder("The analysis failed", error ?? "")];
  const most = Math.max(1, ...findings.map((finding) => (finding.window ?? finding).time));
  const cards = findings.length
    ? findings.map((finding) => card(finding, most))
    : [placeholder("No findings", sentence(none ?? ""))];
  const blindSpots = [
    verdict && div("verdict", verdict),
    ...notes.map((note) => div("note", `Mind that the trace has ${note}.`)),
  ];
  const advice = [...answer.proportions.map((line) => div("fix", line)), fixFirst(answer.root_causes)];
  return [
    div("cards", ...blindSpots, ...advice, cards[0], deviceTable(answer.devices), ...cards.slice(1)),
    factors(answer),
  ];
}

/** @type {import("./panels.js").Panel} */
export const findingsPanel = (body) =>
  feed(
    (/** @type {Window} */ window) => ask("findings", window),
    (answer) => fill(body, ...content(answer)),
    body,
  );
