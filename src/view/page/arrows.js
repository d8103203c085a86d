/** Arrows: from a message's send to its receive, and from a launch to its kernel or copy. */
/** @import {Call, Messages, Query} from "./types.js" */
/** @import {Band} from "./layout.js" */
/** @import {Surface} from "./surface.js" */
import {byId, fill} from "./dom.js";
import {feed} from "./feed.js";
import {clamp, count, counted} from "./format.js";
import {lanesOf, spanAt} from "./lanes.js";
import {bandsOfRow, heightAt, laneBox, scroller} from "./layout.js";
import {toRanges} from "./ranges.js";
import {fitted, markRows} from "./navigation.js";
import {ask} from "./source.js";
import {ink} from "./theme.js";
import {hasArrows, hasDevices, info} from "./trace.js";
import {step} from "./undo.js";
import {refresh, view, visibleWindow} from "./view.js";

const MOST_ARROWS = 300; // more would hide the calls
const MOST_BOLD = 80; // more are drawn faint, and leave clicks to the calls under them
const LONG_SHARE = 0.02;
const HEAD = 7;
const REACH = 4; // pixels within which the pointer is on an arrow

/** @typedef {{sender: number, sent: number, receiver: number, received: number, size: number, isLaunch: boolean}} Message */

/** @type {Record<"messages" | "launches" | "selected", Message[]>} Replaced by each answer. */
export let arrows = {messages: [], launches: [], selected: []};
/** @typedef {{message: Message, x: number, y: number, dx: number, dy: number}} Arrow */
/** @type {Arrow[]} */
let drawn = [];
/** @type {Message | undefined} The message under the pointer. */
export let highlighted;

/** At most `most` of an answer's arrows, evenly spread. @param {Messages} answer @param {boolean} isLaunch */
function decode({messages: flat}, isLaunch, most = Infinity) {
  const length = Math.min(flat.length / 5, most);
  return Array.from({length}, (_, index) => {
    const at = Math.floor((index * flat.length) / 5 / length) * 5;
    const [sender, sent, receiver, received, size] = flat.slice(at, at + 5);
    return {sender, sent, receiver, received, size, isLaunch};
  });
}

/** @param {Partial<typeof arrows>} lists */
function replace(lists) {
  arrows = {...arrows, ...lists};
  refresh();
}

/**
 * Of too many messages, none is drawn if zooming in will thin them out, and an even sample if they overlap anyway.
 *
 * @param {Messages} answer
 */
function receiveMessages(answer) {
  const {state, total} = answer;
  let messages = decode(answer, false, MOST_ARROWS);
  const long = messages.filter(({sent, received}) => received - sent > (view.until - view.from) * LONG_SHARE);
  if (messages.length < total && long.length < messages.length / 2) messages = [];
  const shown = `${messages.length < total ? `${count(messages.length)} of ` : ""}${counted(total, "message")}`;
  const ready = total && !messages.length ? "Zoom in for messages" : shown;
  fill(byId("arrow-count"), {loading: "Matching messages…", failed: "Messages are unmatched", ready}[state]);
  replace({messages});
}

/** @param {Messages} answer */
function receiveLaunches(answer) {
  const areFew = answer.total <= MOST_BOLD;
  fill(
    byId("launch-count"),
    areFew ? answer.total > 0 && counted(answer.total, "launch", "launches") : "Zoom in for launches",
  );
  replace({launches: areFew ? decode(answer, true) : []});
}

/** A selected launch or kernel has its line at any zoom. @param {Messages} answer @param {Call} call */
function receiveSelected(answer, {row, start}) {
  const isOwn = (/** @type {Message} */ {sender, sent, receiver, received}) =>
    (sender === row && sent === start) || (receiver === row && received === start);
  replace({selected: decode(answer, true).filter(isOwn)});
}

const wantMessages = feed((/** @type {Query} */ query) => ask("messages", query), receiveMessages);
const wantLaunches = feed((/** @type {Query} */ query) => ask("launches", query), receiveLaunches);
const wantSelected = feed(
  (/** @type {Call} */ {row, start}) => ask("launches", {from: start, until: start + 1, rows: row}),
  receiveSelected,
);

/** @param {Band[]} bands */
export function requestArrows(bands) {
  const rows = toRanges(bands.flatMap(({kind, row}) => (kind === "gap" ? [] : [row])));
  const query = view.arrows && hasArrows() && rows ? {...visibleWindow(), rows} : null;
  wantMessages(info.messages ? query : null);
  wantLaunches(hasDevices() ? query : null);
  wantSelected(query && hasDevices() ? view.selected : null);
  if (!query) for (const id of ["arrow-count", "launch-count"]) fill(byId(id));
}

/** The middle of the innermost call that is drawn at a time. @param {number} row @param {number} time */
function heightOfEnd(row, time) {
  const band = bandsOfRow(row).find(({kind}) => kind === "calls");
  if (!band) return heightAt(row) - scroller.scrollTop;
  const lane = lanesOf(row).reduce((deepest, each, at) => (spanAt(each, time, 1) ? at : deepest), 0);
  const {y, height} = laneBox(band, lane);
  return y + height / 2;
}

/** @param {CanvasRenderingContext2D} context @param {Arrow} arrow @param {boolean} withEnds */
function drawArrow(context, {message, x, y, dx, dy}, withEnds) {
  context.setLineDash(message.isLaunch ? [5, 3] : []);
  context.beginPath();
  context.moveTo(x, y);
  context.lineTo(x + dx, y + dy);
  context.stroke();
  context.setLineDash([]);
  if (!withEnds) return;
  const [angle, head] = [Math.atan2(dy, dx), HEAD + 2 * (context.lineWidth - 1)];
  context.beginPath();
  context.arc(x, y, 1 + context.lineWidth, 0, 2 * Math.PI);
  context.moveTo(x + dx, y + dy);
  for (const side of [angle - 0.4, angle + 0.4])
    context.lineTo(x + dx - head * Math.cos(side), y + dy - head * Math.sin(side));
  context.fill();
}

export const areArrowsFew = () => drawn.length <= MOST_BOLD;

/** @param {Surface} surface */
export function drawArrows(surface) {
  const {context} = surface;
  const wanted = [...arrows.messages, ...arrows.launches, ...(view.selected ? arrows.selected : [])];
  drawn = (view.arrows ? wanted : []).map((message) => {
    const [x, y] = [surface.xOf(message.sent), heightOfEnd(message.sender, message.sent)];
    return {
      message,
      x,
      y,
      dx: surface.xOf(message.received) - x,
      dy: heightOfEnd(message.receiver, message.received) - y,
    };
  });
  const bold = areArrowsFew();
  Object.assign(context, {strokeStyle: ink.text, fillStyle: ink.text, lineWidth: 1, globalAlpha: bold ? 0.85 : 0.3});
  for (const arrow of drawn) drawArrow(context, arrow, bold);
  context.globalAlpha = 1;
  const arrow = drawn.find(({message}) => message === highlighted);
  if (!arrow) return;
  drawArrow(Object.assign(context, {strokeStyle: ink.surface, fillStyle: ink.surface, lineWidth: 5}), arrow, false);
  drawArrow(Object.assign(context, {strokeStyle: ink.text, fillStyle: ink.text, lineWidth: 3}), arrow, true);
}

/** @typedef {{message: Message, otherEnd: "send" | "receive"}} ArrowHit `otherEnd` is the end farther from the point */

/** The arrow that is nearest to a point, if any is in reach. @param {{x: number, y: number}} point */
export function arrowAt(point) {
  /** @type {ArrowHit | undefined} */
  let nearest;
  let least = REACH;
  for (const {message, x, y, dx, dy} of drawn) {
    const along = clamp(((point.x - x) * dx + (point.y - y) * dy) / (dx * dx + dy * dy) || 0, 0, 1);
    const distance = Math.hypot(x + along * dx - point.x, y + along * dy - point.y);
    if (distance < least) [least, nearest] = [distance, {message, otherEnd: along < 0.5 ? "receive" : "send"}];
  }
  return nearest;
}

/** @param {Message | undefined} message */
export function highlight(message) {
  if (message === highlighted) return;
  highlighted = message;
  refresh();
}

/** Brings both rows of an arrow into sight, and the time of its other end. @param {ArrowHit} hit */
export function followArrow({message, otherEnd}) {
  const gesture = {};
  const [time, half] = [otherEnd === "send" ? message.sent : message.received, (view.until - view.from) / 2];
  if (time < view.from || time > view.until) step(fitted(time - half, time + half), gesture);
  const marks = [
    {row: message.sender, role: message.isLaunch ? "launches" : "sends"},
    {row: message.receiver, role: message.isLaunch ? "runs" : "receives"},
  ];
  markRows(marks, gesture);
}
