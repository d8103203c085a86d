/** The steps of the main loop, on a strip below the time axis. It appears once a loop has been found. */
/** @import {Query, Step, Steps} from "./types.js" */
import {KINDS} from "./colours.js";
import {byId, div, element} from "./dom.js";
import {feed} from "./feed.js";
import {duration, roundStep} from "./format.js";
import {MOST_PIXELS} from "./lanes.js";
import {fitted} from "./navigation.js";
import {ask} from "./source.js";
import {Surface} from "./surface.js";
import {ink} from "./theme.js";
import {hideTooltip, showTooltip} from "./tooltip.js";
import {step as moveView} from "./undo.js";
import {refresh, view, visibleWindow, watch} from "./view.js";

const LABEL_PIXELS = 70;
const LEAST_TICK_GAP = 5;
const LEAST_OUTLIER_WIDTH = 3;

const strip = new Surface(byId("steps"));

/** @type {{median: number, steps: Step[], outliers: Step[]}} Replaced by each answer. */
let shown = {median: 0, steps: [], outliers: []};

/** @param {Steps} answer */
function receive({count, median, steps, outliers}) {
  const listed = Array.from({length: steps.length / 3}, (_, at) => {
    const [number, start, end] = steps.slice(at * 3, at * 3 + 3);
    return {number, start, end};
  });
  shown = {median, steps: listed, outliers};
  strip.canvas.hidden = !count;
  refresh();
}

/** A step's pixels, kept near the canvas. @param {Step} step */
function extent({start, end}) {
  const left = Math.max(strip.xOf(start), -1);
  return {left, right: Math.max(Math.min(strip.xOf(end), strip.width + 1), left + LEAST_OUTLIER_WIDTH)};
}

function draw() {
  const context = strip.clear();
  const isVisible = (/** @type {Step} */ {start, end}) => end >= view.from && start <= view.until;
  const steps = shown.steps.filter(isVisible);
  if (steps.length) {
    const [first, last] = [steps[0], steps[steps.length - 1]];
    const pixels = (strip.xOf(last.end) - strip.xOf(first.start)) / (last.number - first.number + 1);
    const [ticked, labelled] = [LEAST_TICK_GAP, LABEL_PIXELS].map((gap) => Math.max(roundStep(gap / pixels), 1));
    Object.assign(context, {fillStyle: KINDS.mpi.shades[0], globalAlpha: 0.6});
    for (const {left, right} of shown.outliers.filter(isVisible).map(extent))
      context.fillRect(left, 0, right - left, strip.height);
    context.globalAlpha = 1;
    let free = 0;
    for (const {number, start} of steps) {
      const x = Math.round(Math.max(strip.xOf(start), -1));
      const hasLabel = number % labelled === 0;
      context.fillStyle = ink.muted;
      if (hasLabel || number % ticked === 0) context.fillRect(x, hasLabel ? 0 : strip.height - 3, 1, strip.height);
      if (!hasLabel || x + 1 < free) continue;
      context.fillStyle = ink.text;
      context.fillText(`step ${number}`, x + 4, strip.height / 2 - 1);
      free = x + context.measureText(`step ${number}`).width + 6;
    }
    if (last.end < view.until) context.fillRect(Math.round(strip.xOf(last.end)), strip.height / 2, 1, strip.height);
  }
}

/** An outlier comes first, and is easier to hit than its width. @param {MouseEvent} event */
function stepAt(event) {
  const {x} = strip.pointOf(event);
  const time = strip.timeAt(x);
  const outlier = shown.outliers.find((each) => extent(each).left - 1 <= x && x <= extent(each).right + 1);
  return outlier ?? shown.steps.find(({start, end}) => start <= time && time < end);
}

/** @param {MouseEvent} event */
function hover(event) {
  const found = stepAt(event);
  if (!found) return hideTooltip();
  const title = `Step ${found.number}${"cause" in found ? ", an outlier" : ""}`;
  const times = `${duration(found.end - found.start)}; the median is ${duration(shown.median)}`;
  showTooltip(event, element("strong", {}, title), div("", times), found.cause && div("", found.cause));
}

/** @param {MouseEvent} event */
function zoom(event) {
  const found = stepAt(event);
  if (found) moveView(fitted(found.start, found.end));
}

export function startSteps() {
  const want = feed((/** @type {Query} */ query) => ask("steps", query), receive);
  Object.assign(strip.canvas, {onpointermove: hover, onpointerleave: hideTooltip, onclick: zoom});
  watch(
    () => [view.from, view.until],
    () => want({...visibleWindow(), width: MOST_PIXELS}),
  );
  watch(() => [view.from, view.until, shown, ...strip.inputs], draw);
}
