/** Ticks above the calls that match the search. A call that is too short to win a pixel still gets one. */
/** @import {Marks, Query} from "./types.js" */
/** @import {Band} from "./layout.js" */
/** @import {Surface} from "./surface.js" */
import {byId, fill} from "./dom.js";
import {feed} from "./feed.js";
import {MOST_PIXELS, rowsWithCalls} from "./lanes.js";
import {matches, searchQuery} from "./matches.js";
import {toRanges} from "./ranges.js";
import {ask, report} from "./source.js";
import {ink} from "./theme.js";
import {refresh, visibleWindow} from "./view.js";

const TICK = {width: 3, height: 6};

/** @type {Marks | null} Replaced by each answer. */
export let matchMarks = null;

/** @param {Marks | null} answer */
function receive(answer) {
  matchMarks = answer;
  fill(byId("mark-note"), answer && !answer.exact && "Zoom in for all matches");
  refresh();
}

const want = feed((/** @type {Query} */ query) => ask("marks", query), receive);

/** @param {Band[]} bands @param {number} width */
export function requestMarks(bands, width) {
  const rows = toRanges(rowsWithCalls(bands));
  const wanted = matches() && !report && rows;
  want(wanted ? {...visibleWindow(), width: Math.min(width, MOST_PIXELS), rows, ...searchQuery()} : null);
  if (!wanted && matchMarks) receive(null);
}

/** @param {Surface} surface @param {Band[]} bands */
export function drawMarks(surface, bands) {
  if (!matchMarks) return;
  const left = surface.xOf(matchMarks.from);
  const scale = (surface.xOf(matchMarks.until) - left) / matchMarks.width;
  surface.context.fillStyle = ink.text;
  for (const {row, runs} of matchMarks.rows) {
    const band = bands.find((each) => each.kind === "calls" && each.row === row);
    for (let at = 0; band && at < runs.length; at += 2) {
      const width = Math.max((runs[at + 1] - 1) * scale, 0) + TICK.width;
      surface.context.fillRect(
        Math.round(left + runs[at] * scale) - 1,
        band.y,
        width,
        Math.min(TICK.height, band.height / 2),
      );
    }
  }
}
