/**
 * Where each row lies vertically. A row's block is made of bands: its process's heading if it is the first, its calls,
 * and its counter tracks. A run of skipped rows is one band, a gap.
 * A row that has only counters takes no room until one of them is chosen: some tracers write hundreds.
 */
import {byId} from "./dom.js";
import {clamp} from "./format.js";
import {rows} from "./trace.js";
import {view} from "./view.js";

export const ROW_HEIGHTS = {least: 4, usual: 20, most: 48};
export const LANE_HEIGHT = 18;
export const MOST_LANES = 64;
const HEADING_HEIGHT = 20;
const GAP_HEIGHT = 20;
const TRACK_HEIGHT = 44;
const STACK_MARGIN = 4;

export const scroller = byId("scroller");

/**
 * @typedef {object} Band
 * @property {"heading" | "calls" | "track" | "gap"} kind
 * @property {number} row
 * @property {number} counter of a track
 * @property {number} y
 * @property {number} height
 */

/** @param {number} row */
const hasOnlyCounters = (row) => !rows.depth[row] && (rows.counters[row].length > 0 || rows.type[row] === "metric");

/** @type {number[]} For each process, the number of its rows that are there whichever counters are chosen. */
const rowCounts = [];
let totalRows = 0;

export function groupRows() {
  for (const [row, process] of rows.process.entries())
    if (!hasOnlyCounters(row)) {
      rowCounts[process] = (rowCounts[process] ?? 0) + 1;
      totalRows++;
    }
}

/** A process's only row carries the process's name itself. @param {number} row */
export const hasHeading = (row) => rowCounts[rows.process[row]] !== 1;

/** @param {number} row */
export const isExpanded = (row) => view.expanded.has(row) && rows.depth[row] > 0;

/** @param {number} row @param {number} y @param {number} rowHeight */
function bandsOf(row, y, rowHeight) {
  /** @type {Band[]} */
  const bands = [];
  const add = (/** @type {Band["kind"]} */ kind, /** @type {number} */ height, counter = -1) => {
    bands.push({kind, row, counter, y, height});
    y += height;
  };
  const followsGap = view.skipped.has(row - 1);
  if (view.skipped.has(row)) {
    if (!followsGap) add("gap", GAP_HEIGHT);
    return bands;
  }
  if (hasHeading(row)) {
    if (followsGap || rows.process[row - 1] !== rows.process[row]) add("heading", Math.min(HEADING_HEIGHT, rowHeight));
    if (view.folded.has(rows.process[row])) return bands;
  }
  if (isExpanded(row)) add("calls", Math.min(rows.depth[row], MOST_LANES) * LANE_HEIGHT + STACK_MARGIN);
  else if (rows.depth[row]) add("calls", rowHeight);
  else if (!hasOnlyCounters(row)) add("calls", Math.min(rowHeight, ROW_HEIGHTS.usual));
  for (const counter of rows.counters[row]) if (view.counters.has(counter)) add("track", TRACK_HEIGHT, counter);
  return bands;
}

let current = {inputs: /** @type {unknown[]} */ ([]), rowHeight: 0, offsets: new Float64Array(1), height: 0};

/** The same object for as long as nothing has moved. `offsets` has the top of each row's block, and the end. */
export function layout() {
  const total = rows.id.length;
  const fitting = Math.floor(scroller.clientHeight / (totalRows * 1.25 + 2));
  const rowHeight = view.rowHeight || clamp(fitting, ROW_HEIGHTS.usual, ROW_HEIGHTS.most);
  const inputs = [rowHeight, view.expanded, view.folded, view.skipped, view.counters];
  if (inputs.every((input, index) => input === current.inputs[index])) return current;
  const offsets = new Float64Array(total + 1);
  for (let row = 0; row < total; row++)
    offsets[row + 1] = bandsOf(row, 0, rowHeight).reduce((y, band) => y + band.height, offsets[row]);
  return (current = {inputs, rowHeight, offsets, height: offsets[total]});
}

/** The row at a height, with a fraction as in `view.top`. @param {number} y */
export function positionAt(y) {
  const {offsets} = layout();
  let [low, high] = [0, offsets.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (offsets[middle] <= y) low = middle;
    else high = middle;
  }
  return low + clamp((y - offsets[low]) / (offsets[high] - offsets[low]) || 0, 0, 1);
}

/** @param {number} position */
export function heightAt(position) {
  const {offsets, height} = layout();
  const row = Math.floor(position);
  return row >= rows.id.length ? height : offsets[row] + (offsets[row + 1] - offsets[row]) * (position - row);
}

/** A row's bands, with y counted from the upper edge of what is visible. @param {number} row */
export function bandsOfRow(row, scrolled = Math.round(scroller.scrollTop)) {
  const {offsets, rowHeight} = layout();
  return bandsOf(row, offsets[row] - scrolled, rowHeight);
}

/** The bands in sight, or within a margin of it. */
export function visibleBands(margin = 0) {
  const {offsets, rowHeight} = layout();
  const scrolled = Math.round(scroller.scrollTop);
  const bottom = scroller.clientHeight + margin;
  const bands = [];
  for (let row = Math.floor(positionAt(scrolled - margin)); row < rows.id.length; row++) {
    if (offsets[row] - scrolled >= bottom) break;
    bands.push(...bandsOf(row, offsets[row] - scrolled, rowHeight));
  }
  return bands.filter(({y, height}) => y < bottom && y + height > -margin);
}

/** The part of a band of calls that a lane fills, inside its margins. @param {Band} band @param {number} lane from 0 */
export function laneBox({row, y, height}, lane) {
  if (isExpanded(row)) return {y: y + STACK_MARGIN / 2 + lane * LANE_HEIGHT, height: LANE_HEIGHT - 1};
  const margin = height >= 30 ? 3 : height >= 8 ? 1 : 0;
  return {y: y + margin, height: height - 2 * margin};
}

/** A `view.top` that shows the range between two heights: the present one if it does, or else one that centres it. */
export function topShowing(/** @type {number} */ top, /** @type {number} */ bottom) {
  const scrolled = Math.min(heightAt(view.top), Math.max(layout().height - scroller.clientHeight, 0));
  if (top >= scrolled && bottom <= scrolled + scroller.clientHeight) return view.top;
  return positionAt(Math.min(top, (top + bottom - scroller.clientHeight) / 2));
}
