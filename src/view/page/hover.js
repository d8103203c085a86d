/** What is under the pointer on the timeline. What was drawn shows at once, and the exact call when it is known. */
/** @import {Query} from "./types.js" */
import {areArrowsFew, arrowAt, arrows, followArrow, highlight} from "./arrows.js";
import {timeLabel} from "./axis.js";
import {callFacts, functionTitle} from "./describe.js";
import {div, facts} from "./dom.js";
import {feed} from "./feed.js";
import {bytes, clamp, duration, instant} from "./format.js";
import {lanesOf, loaded, spanAt} from "./lanes.js";
import {laneBox, isExpanded, visibleBands} from "./layout.js";
import {toRanges} from "./ranges.js";
import {ask, report} from "./source.js";
import {plot} from "./timeline.js";
import {hideTooltip, showTooltip} from "./tooltip.js";
import {info, rowName} from "./trace.js";
import {sampleText, showsRate, tracks, valueAt} from "./tracks.js";
import {view, watch} from "./view.js";

/** @param {number} y */
const bandAt = (y) => visibleBands().find((band) => y >= band.y && y < band.y + band.height);

/** The function drawn at a point, and the query that finds its call. @param {{x: number, y: number}} point */
export function probeAt({x, y}) {
  const band = bandAt(y);
  if (band?.kind !== "calls") return undefined;
  const lanes = lanesOf(band.row);
  const at = lanes.reduce((last, _, index) => (laneBox(band, index).y <= y ? index : last), 0);
  const time = plot.timeAt(x);
  const span = lanes[at] && spanAt(lanes[at], time, plot.timeAt(x + 2) - time);
  if (!span) return undefined;
  const query = {
    row: band.row,
    time: Math.floor(clamp(time, span.start, span.end - 1)),
    depth: isExpanded(band.row) ? at + 1 : undefined,
    function: span.index,
    slack: Math.ceil(lanes[at].grain),
    hide: toRanges(view.hidden),
  };
  return {query, span};
}

/** @type {MouseEvent | null} */
let pointer = null;
/** @type {import("./types.js").Stack | null} The last answer about the call under the pointer. */
let known = null;

const want = feed(
  (/** @type {Query} */ query) => ask("call", query),
  (answer) => {
    known = answer;
    update();
  },
);

/** @param {NonNullable<ReturnType<probeAt>>} probe */
function aboutCall({query, span}) {
  const call = known?.row === query.row ? known.stack.at(-1) : undefined;
  const fits =
    call?.function === span.index && call.start <= query.time + query.slack && call.end >= query.time - query.slack;
  const details = facts(fits ? callFacts(call) : [["At", timeLabel(query.time)]]);
  return [functionTitle(span.index), div("aside", rowName(query.row)), details];
}

/** @param {import("./arrows.js").ArrowHit} hit */
function aboutArrow({message: {sender, sent, receiver, received, size, isLaunch}, otherEnd}) {
  const target = isLaunch ? {send: "launch", receive: "work on the device"}[otherEnd] : otherEnd;
  return [
    div("title", isLaunch ? "Launch" : `Message of ${bytes(size)}`),
    facts([
      ["From", rowName(sender)],
      ["To", rowName(receiver)],
      [isLaunch ? "Launched" : "Sent", timeLabel(sent)],
      [isLaunch ? "Started after" : "Took", duration(received - sent)],
    ]),
    div("aside", `${areArrowsFew() ? "Click or press" : "Press"} O to see the ${target}`),
  ];
}

/** @type {{query: Query, samples: number[]} | null} The time and value of the samples on both sides of the pointer. */
let sampled = null;

const wantSamples = feed(
  (/** @type {Query} */ query) => ask("counters", query),
  (answer, query) => {
    sampled = {query, samples: answer.tracks[0]?.samples ?? []};
    update();
  },
);

/** What the track shows, and the nearest recorded sample. @param {import("./layout.js").Band} band @param {number} time */
function aboutTrack(band, time) {
  const {row, counter} = band;
  /** @type {[string, string][]} */
  const pairs = [[showsRate(counter) ? "Rate" : "Value", valueAt(band, time)]];
  if (sampled?.query.rows === row && sampled.query.counters === counter && sampled.samples.length) {
    const {samples} = sampled;
    const [at, value] = samples.slice(Math.abs(samples[2] - time) < Math.abs(samples[0] - time) ? 2 : 0);
    pairs.push(["Nearest sample", sampleText(counter, value)], ["Recorded at", instant(at)]);
  }
  return [div("title", info.counters[counter].name), div("aside", rowName(row)), facts(pairs)];
}

function update() {
  if (!pointer) return;
  const point = plot.pointOf(pointer);
  const [arrow, band, probe] = [arrowAt(point), bandAt(point.y), probeAt(point)];
  want(probe && !report ? probe.query : null);
  const time = Math.floor(plot.timeAt(point.x));
  wantSamples(band?.kind === "track" ? {rows: band.row, counters: band.counter, time, width: 1} : null);
  highlight(arrow?.message);
  // Where arrows are everywhere, the call under them is described too.
  if (arrow) showTooltip(pointer, ...aboutArrow(arrow), probe && !areArrowsFew() && div("below", ...aboutCall(probe)));
  else if (probe) showTooltip(pointer, ...aboutCall(probe));
  else if (band?.kind === "track") showTooltip(pointer, ...aboutTrack(band, time));
  else hideTooltip();
}

function leave() {
  pointer = null;
  want(null);
  wantSamples(null);
  highlight(undefined);
  hideTooltip();
}

export function followHoveredArrow() {
  const arrow = pointer && arrowAt(plot.pointOf(pointer));
  if (arrow) followArrow(arrow);
}

export function startHover() {
  plot.canvas.onpointerleave = leave;
  plot.canvas.onpointermove = (event) => {
    if (event.buttons) return leave();
    pointer = event;
    update();
  };
  watch(() => [loaded, arrows, tracks, view.top], update);
}
