/** Messages, as arrows from the send to the receive. */
/** @import {Messages, Query} from "./types.js" */
/** @import {Band} from "./layout.js" */
/** @import {Surface} from "./surface.js" */
import {byId, fill} from "./dom.js";
import {feed} from "./feed.js";
import {clamp, count, counted} from "./format.js";
import {lanesOf, spanAt} from "./lanes.js";
import {bandsOfRow, heightAt, laneBox, scroller} from "./layout.js";
import {toRanges} from "./ranges.js";
import {ask, report} from "./source.js";
import {ink} from "./theme.js";
import {info} from "./trace.js";
import {refresh, view, visibleWindow} from "./view.js";

const MOST_ARROWS = 300; // more would hide the calls
const MOST_BOLD = 80;
const LONG_SHARE = 0.02;
const HEAD = 7;
const REACH = 3;

/** @typedef {{sender: number, sent: number, receiver: number, received: number, size: number}} Message */

/** @type {Message[]} Replaced by each answer. */
export let messages = [];
/** @type {{message: Message, x: number, y: number, dx: number, dy: number}[]} */
let drawn = [];

/**
 * Of too many messages, none is drawn if zooming in will thin them out, and an even sample if they overlap anyway.
 *
 * @param {Messages} answer
 */
function receive({state, total, messages: flat}) {
  const length = Math.min(flat.length / 5, MOST_ARROWS);
  messages = Array.from({length}, (_, index) => {
    const at = Math.floor((index * flat.length) / 5 / length) * 5;
    const [sender, sent, receiver, received, size] = flat.slice(at, at + 5);
    return {sender, sent, receiver, received, size};
  });
  const long = messages.filter(({sent, received}) => received - sent > (view.until - view.from) * LONG_SHARE);
  if (length < total && long.length < length / 2) messages = [];
  const shown = `${messages.length < total ? `${count(messages.length)} of ` : ""}${counted(total, "message")}`;
  const ready = total && !messages.length ? "Zoom in for messages" : shown;
  fill(byId("arrow-count"), {loading: "Matching messages…", failed: "Messages are unmatched", ready}[state]);
  refresh();
}

const want = feed((/** @type {Query} */ query) => ask("messages", query), receive);

/** @param {Band[]} bands */
export function requestArrows(bands) {
  const wanted = view.arrows && info.messages && !report && bands.length > 0;
  want(wanted ? {...visibleWindow(), rows: toRanges(bands.map(({row}) => row))} : null);
  if (!wanted) fill(byId("arrow-count"));
}

/** The middle of the innermost call that is drawn at a time. @param {number} row @param {number} time */
function heightOfEnd(row, time) {
  const band = bandsOfRow(row).find(({kind}) => kind === "calls");
  if (!band) return heightAt(row) - scroller.scrollTop;
  const lane = lanesOf(row).reduce((deepest, each, at) => (spanAt(each, time, 1) ? at : deepest), 0);
  const {y, height} = laneBox(band, lane);
  return y + height / 2;
}

/** @param {Surface} surface */
export function drawArrows(surface) {
  const {context} = surface;
  drawn = (view.arrows ? messages : []).map((message) => {
    const [x, y] = [surface.xOf(message.sent), heightOfEnd(message.sender, message.sent)];
    return {
      message,
      x,
      y,
      dx: surface.xOf(message.received) - x,
      dy: heightOfEnd(message.receiver, message.received) - y,
    };
  });
  const bold = drawn.length <= MOST_BOLD;
  Object.assign(context, {strokeStyle: ink.text, fillStyle: ink.text, lineWidth: 1, globalAlpha: bold ? 0.85 : 0.3});
  for (const {x, y, dx, dy} of drawn) {
    context.beginPath();
    context.moveTo(x, y);
    context.lineTo(x + dx, y + dy);
    context.stroke();
    if (!bold) continue;
    const angle = Math.atan2(dy, dx);
    context.beginPath();
    context.arc(x, y, 2, 0, 2 * Math.PI);
    context.moveTo(x + dx, y + dy);
    for (const side of [angle - 0.4, angle + 0.4])
      context.lineTo(x + dx - HEAD * Math.cos(side), y + dy - HEAD * Math.sin(side));
    context.fill();
  }
  context.globalAlpha = 1;
}

/** The message under a point, unless the arrows are so many that they would keep the pointer from the calls. */
export function messageAt(/** @type {{x: number, y: number}} */ point) {
  if (drawn.length > MOST_BOLD) return undefined;
  return drawn.find(({x, y, dx, dy}) => {
    const along = clamp(((point.x - x) * dx + (point.y - y) * dy) / (dx * dx + dy * dy) || 0, 0, 1);
    return Math.hypot(x + along * dx - point.x, y + along * dy - point.y) <= REACH;
  })?.message;
}
