/** What is under the pointer on the timeline. What was drawn shows at once, and the exact call when it is known. */
/** @import {Query} from "./types.js" */
import {messageAt} from "./arrows.js";
import {timeLabel} from "./axis.js";
import {callFacts, functionTitle} from "./describe.js";
import {div, facts} from "./dom.js";
import {feed} from "./feed.js";
import {bytes, clamp, duration} from "./format.js";
import {lanesOf, loaded, spanAt} from "./lanes.js";
import {laneBox, isExpanded, visibleBands} from "./layout.js";
import {toRanges} from "./ranges.js";
import {ask, report} from "./source.js";
import {plot} from "./timeline.js";
import {hideTooltip, showTooltip} from "./tooltip.js";
import {info, rowName} from "./trace.js";
import {valueAt} from "./tracks.js";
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
/** @type {import("./types.js").Stack | null} */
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

/** @param {import("./arrows.js").Message} message */
const aboutMessage = ({sender, sent, receiver, received, size}) => [
  div("title", `Message of ${bytes(size)}`),
  facts([
    ["From", rowName(sender)],
    ["To", rowName(receiver)],
    ["Sent", timeLabel(sent)],
    ["Took", duration(received - sent)],
  ]),
];

/** @param {import("./layout.js").Band} band @param {number} time */
const aboutTrack = (band, time) => [
  div("title", info.counters[band.counter].name),
  div("aside", rowName(band.row)),
  facts([
    ["Value", valueAt(band, time)],
    ["At", timeLabel(time)],
  ]),
];

function update() {
  if (!pointer) return;
  const point = plot.pointOf(pointer);
  const [message, band, probe] = [messageAt(point), bandAt(point.y), probeAt(point)];
  want(probe && !report ? probe.query : null);
  if (message) showTooltip(pointer, ...aboutMessage(message));
  else if (probe) showTooltip(pointer, ...aboutCall(probe));
  else if (band?.kind === "track") showTooltip(pointer, ...aboutTrack(band, plot.timeAt(point.x)));
  else hideTooltip();
}

function leave() {
  pointer = null;
  want(null);
  hideTooltip();
}

export function startHover() {
  plot.canvas.onpointerleave = leave;
  plot.canvas.onpointermove = (event) => {
    if (event.buttons) return leave();
    pointer = event;
    update();
  };
  watch(() => [loaded, view.top], update);
}
