/** The strip with the whole run: what share of the rows is in each kind of function, and where the window lies. */
/** @import {Kind, Overview} from "./types.js" */
/** @import {Drag} from "./drag.js" */
import {attempt} from "./activity.js";
import {KINDS} from "./colours.js";
import {byId, div, facts} from "./dom.js";
import {onDrag} from "./drag.js";
import {instant, percent} from "./format.js";
import {fitted, showAll} from "./navigation.js";
import {ask} from "./source.js";
import {Surface} from "./surface.js";
import {hideTooltip, showTooltip} from "./tooltip.js";
import {info} from "./trace.js";
import {step} from "./undo.js";
import {refresh, view, watch} from "./view.js";

const STEPS = 1024;
const GRIP_PIXELS = 5;

const strip = new Surface(byId("overview"));
/** @type {Overview | null} */
let overview = null;

/** @param {number} time */
const xOf = (time) => ((time - info.start) / (info.end - info.start)) * strip.width;
/** @param {MouseEvent} event */
const timeAt = (event) => info.start + (strip.pointOf(event).x / strip.width) * (info.end - info.start);

const layers = () =>
  Object.entries(KINDS).flatMap(([kind, {label, shades}]) => {
    const shares = overview?.kinds[/** @type {Kind} */ (kind)];
    return shares ? [{label, colour: shades[0], shares}] : [];
  });

function draw() {
  const context = strip.clear();
  const stacked = layers();
  const width = 1 / devicePixelRatio;
  for (let x = 0; x < strip.width; x += width) {
    let y = strip.height;
    for (const {colour, shares} of stacked) {
      const height = (shares[Math.floor((x / strip.width) * shares.length)] / 1000) * strip.height;
      context.fillStyle = colour;
      context.fillRect(x, (y -= height), width, height);
    }
  }
}

function placeBrush() {
  const brush = byId("brush");
  brush.hidden = view.from <= info.start && view.until >= info.end;
  Object.assign(brush.style, {left: `${xOf(view.from)}px`, width: `${xOf(view.until) - xOf(view.from)}px`});
}

/** @param {MouseEvent} event */
function gripAt(event) {
  const {x} = strip.pointOf(event);
  const [left, right] = [xOf(view.from), xOf(view.until)];
  if (byId("brush").hidden || x < left - GRIP_PIXELS || x > right + GRIP_PIXELS) return "outside";
  if (right - left < 3 * GRIP_PIXELS) return "inside";
  return x < left + GRIP_PIXELS ? "left" : x > right - GRIP_PIXELS ? "right" : "inside";
}

/** @param {PointerEvent} down @returns {Drag} */
function dragging(down) {
  const {from, until} = view;
  const grip = gripAt(down);
  const shift = (/** @type {number} */ by) => step(fitted(from + by, until + by), down);
  return {
    move(event) {
      const time = timeAt(event);
      if (grip === "inside") return shift(time - timeAt(down));
      const fixed = {left: until, right: from, outside: timeAt(down)}[grip];
      step(fitted(Math.max(Math.min(fixed, time), info.start), Math.min(Math.max(fixed, time), info.end)), down);
    },
    click: (event) => shift(timeAt(event) - (from + until) / 2),
  };
}

/** @param {PointerEvent} event */
function hover(event) {
  if (event.buttons) return hideTooltip();
  const share = strip.pointOf(event).x / strip.width;
  strip.canvas.dataset.grip = gripAt(event);
  showTooltip(
    event,
    div("title", instant(timeAt(event), (info.end - info.start) / STEPS, info.end)),
    facts(layers().map(({label, shares}) => [label, percent((shares[Math.floor(share * shares.length)] ?? 0) / 1000)])),
  );
}

export function startOverview() {
  void attempt(async () => {
    overview = await ask("overview", {width: STEPS});
    refresh();
  });
  onDrag(strip.canvas, dragging);
  Object.assign(strip.canvas, {onpointermove: hover, onpointerleave: hideTooltip, ondblclick: showAll});
  watch(() => [overview, ...strip.inputs], draw);
  watch(() => [view.from, view.until, strip.width], placeBrush);
}
