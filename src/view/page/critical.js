/** The critical path: a line along the rows that the run was waiting for, which moves on at the end of each wait. */
/** @import {CriticalPath, Query} from "./types.js" */
/** @import {Surface} from "./surface.js" */
import {byId, fill} from "./dom.js";
import {feed} from "./feed.js";
import {clamp} from "./format.js";
import {MOST_PIXELS} from "./lanes.js";
import {heightAt, bandsOfRow, scroller, visibleBands} from "./layout.js";
import {showRows} from "./navigation.js";
import {ask} from "./source.js";
import {ink} from "./theme.js";
import {change, refresh, view, visibleWindow} from "./view.js";

const LINE_WIDTH = 3;
const LEAST_FOR_JUMP = 3; // Between stretches of fewer pixels, the vertical lines would hide the calls.

/** @type {{row: number, start: number, end: number}[]} Replaced by each answer. */
export let criticalPath = [];
let wasJustTurnedOn = false;

/** If none of the path's rows is in sight, scrolls to that of its longest stretch. */
function bringIntoSight() {
  const inSight = new Set(visibleBands().flatMap(({kind, row}) => (kind === "calls" ? [row] : [])));
  const stretches = criticalPath.filter(({row}) => row >= 0).sort((a, b) => b.end - b.start - (a.end - a.start));
  if (stretches.length && !stretches.some(({row}) => inSight.has(row))) showRows([stretches[0].row]);
}

/** @param {CriticalPath} answer */
function receive({state, stretches}) {
  criticalPath = Array.from({length: stretches.length / 3}, (_, at) => {
    const [row, start, end] = stretches.slice(at * 3, at * 3 + 3);
    return {row, start, end};
  });
  const ready = criticalPath.some(({row}) => row >= 0) ? "" : "No critical path here";
  fill(byId("critical-note"), {loading: "Finding the critical path…", failed: "The analysis failed", ready}[state]);
  if (wasJustTurnedOn) bringIntoSight();
  wasJustTurnedOn &&= state === "loading";
  refresh();
}

const want = feed((/** @type {Query} */ query) => ask("critical", query), receive);

/** @param {number} width */
export function requestCriticalPath(width) {
  want(view.critical ? {...visibleWindow(), width: Math.min(width, MOST_PIXELS)} : null);
  if (!view.critical) fill(byId("critical-note"));
}

export function toggleCriticalPath() {
  wasJustTurnedOn = !view.critical;
  change({critical: !view.critical});
}

/** The line runs along the foot of a row, where it covers no name. @param {number} row */
function heightOfLine(row) {
  const band = bandsOfRow(row).find(({kind}) => kind === "calls");
  return (band ? band.y + band.height : heightAt(row + 1) - scroller.scrollTop) - LINE_WIDTH;
}

/** @param {Surface} surface */
export function drawCriticalPath(surface) {
  if (!view.critical) return;
  const {context} = surface;
  const [along, jumps] = [new Path2D(), new Path2D()];
  let previous = null;
  for (const {row, start, end} of criticalPath) {
    const [left, right] = [start, end].map((time) => clamp(surface.xOf(time), -LINE_WIDTH, surface.width + LINE_WIDTH));
    const y = row < 0 ? null : heightOfLine(row);
    const isWide = right - left >= LEAST_FOR_JUMP;
    if (y !== null) {
      along.moveTo(left, y);
      along.lineTo(Math.max(right, left + 1), y);
    }
    if (y !== null && previous && isWide) {
      jumps.moveTo(previous.x, previous.y);
      jumps.lineTo(left, y);
    }
    if (y === null || isWide) previous = y === null ? null : {x: right, y};
  }
  for (const [path, strokeStyle, lineWidth] of /** @type {const} */ ([
    [along, ink.surface, LINE_WIDTH + 3],
    [jumps, ink.critical, 1.5],
    [along, ink.critical, LINE_WIDTH],
  ]))
    Object.assign(context, {strokeStyle, lineWidth}).stroke(path);
}
