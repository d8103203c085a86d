/** The ways to move through the trace, whichever control asks for them. */
/** @import {Call, Query, Stretch} from "./types.js" */
import {clamp} from "./format.js";
import {ROW_HEIGHTS, layout, topShowing} from "./layout.js";
import {toggled} from "./ranges.js";
import {ask, report} from "./source.js";
import {info, rows} from "./trace.js";
import {step} from "./undo.js";
import {view} from "./view.js";

const LEAST_NANOSECONDS = 10;
const LEAST_REPORT_STEPS = 50;

/** @param {number} length */
function allowedLength(length) {
  const whole = info.end - info.start;
  const least = report ? (whole / report.timeline.width) * LEAST_REPORT_STEPS : LEAST_NANOSECONDS;
  return Math.min(Math.max(length, least), whole);
}

/** The nearest window that lies in the trace and is not too short. @param {number} from @param {number} until */
export function fitted(from, until) {
  const length = allowedLength(until - from);
  const start = clamp(from + (until - from - length) / 2, info.start, info.end - length);
  return {from: start, until: start + length};
}

/** @param {number} factor below 1 zooms in @param {number} anchor the share of the width that stays in place */
export function zoom(factor, anchor = 0.5, gesture = {}) {
  const before = view.until - view.from;
  const length = allowedLength(before * factor);
  const from = view.from + (before - length) * anchor;
  step(fitted(from, from + length), gesture);
}

/** @param {number} share of the window */
export function pan(share, gesture = {}) {
  const shift = (view.until - view.from) * share;
  step(fitted(view.from + shift, view.until + shift), gesture);
}

export const showAll = () => step({from: info.start, until: info.end});

/** @param {number} factor */
export function scaleRows(factor, gesture = {}) {
  step({rowHeight: clamp(Math.round(layout().rowHeight * factor), ROW_HEIGHTS.least, ROW_HEIGHTS.most)}, gesture);
}

/** @param {number} row */
export const toggleRow = (row) => step({expanded: toggled(view.expanded, [row])});

export function toggleAllRows() {
  if (!report) step({expanded: new Set(view.expanded.size ? [] : rows.id.keys())});
}

/** The fields that bring a row into sight. @param {number} row */
export function showingRow(row) {
  const process = rows.process[row];
  if (!view.folded.has(process)) return {top: topShowing(row)};
  return {folded: toggled(view.folded, [process]), top: row};
}

/** Zooms to a stretch of a row, with a margin. @param {Stretch} stretch @param {Call | null} selected */
export function reveal({row, start, end}, selected) {
  const margin = (end - start) / 2;
  step({...fitted(start - margin, end + margin), ...showingRow(row), selected});
}

/** Zooms to the selected call. */
export function revealSelected() {
  if (view.selected) reveal(view.selected, view.selected);
}

/** Selects a call, and moves no more than it takes to see it well. @param {Call} call */
export function visit(call) {
  const length = view.until - view.from;
  const share = (call.end - call.start) / length;
  if (share < 0.02 || share > 0.9) return reveal(call, call);
  const from = call.start >= view.from && call.end <= view.until ? view.from : (call.start + call.end - length) / 2;
  step({...fitted(from, from + length), ...showingRow(call.row), selected: call});
}

/** The innermost call that a query to the call route finds. @param {Query} query @returns {Promise<Call | null>} */
export async function findCall(query) {
  const {row, stack} = await ask("call", query);
  const call = stack.at(-1);
  return call ? {row, depth: call.depth, function: call.function, start: call.start, end: call.end} : null;
}

/** @param {{start: number, end: number}} stretch */
export const middleOf = ({start, end}) => start + Math.floor((end - start) / 2);
