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
const LEAST_FOR_NUMBER = 10;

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

const isVisible = (/** @type {Step} */ {start, end}) => end >= view.from && start <= view.until;

/** Each that has room shows its number. @param {CanvasRenderingContext2D} context */
function drawOutliers(context) {
  for (const outlier of shown.outliers.filter(isVisible)) {
    const {left, right} = extent(outlier);
    Object.assign(context, {fillStyle: KINDS.mpi.shades[0], globalAlpha: 0.6});
    context.fillRect(left, 0, right - left, strip.height);
    Object.assign(context, {fillStyle: ink.text, globalAlpha: 1});
    const label = [`step ${outlier.number}`, `${outlier.number}`].find(
      (text) => context.measureText(text).width + 5 < right - left,
    );
    if (label) context.fillText(label, left + 4, strip.height / 2 - 1);
  }
}

/** Whether a label would run into an outlier's. @param {number} from @param {number} until */
const meetsOutlier = (from, until) =>
  shown.outliers.map(extent).some(({left, right}) => right - left > LEAST_FOR_NUMBER && left < until && right > from);

function draw() {
  const context = strip.clear();
  const steps = shown.steps.filter(isVisible);
  if (!steps.length) return;
  const [first, last] = [steps[0], steps[steps.length - 1]];
  const pixels = (strip.xOf(last.end) - strip.xOf(first.start)) / (last.number - first.number + 1);
  const [ticked, labelled] = [LEAST_TICK_GAP, LABEL_PIXELS].map((gap) => roundStep(gap / pixels));
  drawOutliers(context);
  let free = -1;
  for (const {number, start} of steps) {
    const x = Math.round(Math.max(strip.xOf(start), -1));
    const isRound = number % labelled === 0;
    context.fillStyle = ink.muted;
    if (isRound || number % ticked === 0) context.fillRect(x, isRound ? 0 : strip.height - 3, 1, strip.height);
    if (!isRound || x < free) continue;
    const end = x + 4 + context.measureText(`step ${number}`).width;
    if (meetsOutlier(x + 4, end)) continue;
    context.fillText(`step ${number}`, x + 4, strip.height / 2 - 1);
    free = end + 2;
  }
  context.fillRect(Math.round(strip.xOf(last.end)), strip.height - 3, 1, strip.height);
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
