/** The time axis, and its grid behind the rows. */
import {byId, fill} from "./dom.js";
import {duration, instant, roundStep} from "./format.js";
import {Surface} from "./surface.js";
import {ink} from "./theme.js";
import {view, watch} from "./view.js";

const LETTER_PIXELS = 7;
const LEAST_GAP = 28;

export const axis = new Surface(byId("axis"));

/** A time as exactly as the zoom can tell it. @param {number} time @param {number} precision */
export const timeLabel = (time, precision = (view.until - view.from) / axis.width) =>
  instant(time, precision, Math.max(Math.abs(view.from), Math.abs(view.until)));

export function ticks() {
  const room = timeLabel(view.until, (view.until - view.from) / 20).length * LETTER_PIXELS + LEAST_GAP;
  const interval = roundStep(((view.until - view.from) * room) / Math.max(axis.width, 1));
  const first = Math.ceil(view.from / interval);
  return Array.from({length: Math.floor(view.until / interval) - first + 1}, (_, at) => {
    const time = (first + at) * interval;
    return {x: Math.round(axis.xOf(time)), label: timeLabel(time, interval)};
  });
}

function draw() {
  const context = axis.clear();
  for (const {x, label} of ticks()) {
    context.fillStyle = ink.line;
    context.fillRect(x, 6, 1, axis.height);
    context.fillStyle = ink.muted;
    if (x + 5 + context.measureText(label).width < axis.width) context.fillText(label, x + 5, axis.height / 2 + 1);
  }
  fill(byId("window-length"), duration(view.until - view.from));
}

export const startAxis = () => watch(() => [view.from, view.until, ...axis.inputs], draw);
