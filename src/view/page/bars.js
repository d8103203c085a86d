/**
 * Draws calls. Each lane is painted as one line of pixels and stretched, far cheaper than a rectangle a call.
 * A row that is partly idle takes up to eight lines, so that a pixel is only as tall as it is busy.
 */
/** @import {Lane} from "./lanes.js" */
/** @import {Band} from "./layout.js" */
/** @import {Surface} from "./surface.js" */
import {colourOf, colourOfKind} from "./colours.js";
import {element} from "./dom.js";
import {clamp} from "./format.js";
import {firstAfter, lanesOf} from "./lanes.js";
import {MOST_LANES, laneBox} from "./layout.js";
import {matches} from "./matches.js";
import {shortened} from "./surface.js";
import {ink} from "./theme.js";
import {functionName} from "./trace.js";
import {view} from "./view.js";

const LEAST_FOR_EDGE = 5;
const LEAST_FOR_NAME = {width: 36, height: 13, eighths: 6};
const FULL = 8;

const alphaMask = (/** @type {number} */ alpha) => new Uint32Array(Uint8Array.of(255, 255, 255, alpha).buffer)[0];
const DIMMED = alphaMask(45);
const EDGE = alphaMask(110);
const lines = element("canvas");

/** The pixels that a stretch of time takes, at least one. @param {number} start @param {number} end @param {number} width */
function columns(start, end, width) {
  const scale = width / (view.until - view.from);
  const left = clamp(Math.round((start - view.from) * scale), 0, width - 1);
  return [left, clamp(Math.round((end - view.from) * scale), left + 1, width)];
}

/** Each pixel's height in eighths. @param {Lane} lane @param {number} width */
function heightsOf({busy}, width) {
  const heights = new Uint8Array(width).fill(FULL);
  for (let at = 0; at < busy.length; at += 3)
    if (busy[at] < view.until && busy[at + 1] > view.from)
      heights.fill(busy[at + 2], ...columns(busy[at], busy[at + 1], width));
  return heights;
}

/**
 * Paints a lane into one line of pixels, and gives the names that have room.
 *
 * @param {Lane} lane @param {Uint32Array} pixels @param {Uint8Array} heights which wide exact calls raise
 */
function paintLine(lane, pixels, heights) {
  const {spans, grain} = lane;
  const pixelTime = (view.until - view.from) / pixels.length;
  const lit = matches();
  const names = [];
  for (let at = firstAfter(lane, view.from - 1); at < spans.length && spans[at] <= view.until; at += 3) {
    const index = spans[at + 2];
    if (view.hidden.has(index) || spans[at + 1] < view.from) continue;
    const [left, right] = columns(spans[at], spans[at + 1], pixels.length);
    const dimmed = lit !== null && !lit.has(index);
    const {pixel, text} = colourOf(index);
    pixels.fill(dimmed ? pixel & DIMMED : pixel, left, right);
    if (!grain && spans[at + 1] - spans[at] >= pixelTime) heights.fill(FULL, left, right);
    const [x, room] = [left / devicePixelRatio, (right - left) / devicePixelRatio];
    const touchesItsLike =
      at + 3 < spans.length && spans[at + 3] - spans[at + 1] < pixelTime && colourOf(spans[at + 5]).pixel === pixel;
    if (!grain && room >= LEAST_FOR_EDGE && touchesItsLike) pixels[right - 1] &= EDGE;
    const behind = () => heights.subarray(left + 4, right - 4).every((eighths) => eighths >= LEAST_FOR_NAME.eighths);
    if (room >= LEAST_FOR_NAME.width && behind()) names.push({index, x, room, colour: dimmed ? ink.muted : text});
  }
  for (const {start, end, kind} of lane.excluded) {
    const {pixel} = colourOfKind(kind);
    if (start < view.until && end > view.from)
      pixels.fill(lit ? pixel & DIMMED : pixel, ...columns(start, end, pixels.length));
  }
  return names;
}

/** @param {Surface} surface @param {Band[]} bands */
export function drawBars({canvas, context, width, height}, bands) {
  let total = 0;
  const boxes = bands
    .flatMap((band) =>
      band.kind === "calls" ? lanesOf(band.row).map((lane, at) => ({lane, ...laneBox(band, at)})) : [],
    )
    .filter((box) => box.y < height && box.y + box.height > 0)
    .map((box) => {
      const count = box.lane.busy.length ? Math.min(box.height, FULL) : 1;
      return {...box, count, first: (total += count) - count};
    });
  if (!total || !canvas.width) return;
  const image = new ImageData(canvas.width, total);
  const lineAt = (/** @type {number} */ at) => new Uint32Array(image.data.buffer, 4 * at * image.width, image.width);
  const names = boxes.flatMap(({lane, first, count, y, height: tall}) => {
    const [lowest, heights] = [lineAt(first + count - 1), heightsOf(lane, image.width)];
    const named = paintLine(lane, lowest, heights);
    for (let up = 1; up < count; up++) {
      const [line, least] = [lineAt(first + count - 1 - up), ((up + 0.5) * FULL) / count];
      for (let x = 0; x < line.length; x++) if (heights[x] > least) line[x] = lowest[x];
    }
    return tall < LEAST_FOR_NAME.height ? [] : named.map((name) => ({...name, y: y + tall / 2}));
  });
  Object.assign(lines, {width: image.width, height: image.height});
  lines.getContext("2d")?.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  for (const box of boxes) context.drawImage(lines, 0, box.first, image.width, box.count, 0, box.y, width, box.height);
  for (const {index, x, y, room, colour} of names) {
    context.fillStyle = colour;
    context.fillText(shortened(context, functionName(index), room - 8), x + 4, y + 0.5);
  }
}

/** Outlines the selected call. @param {Surface} surface @param {Band[]} bands */
export function drawSelection(surface, bands) {
  const {context} = surface;
  const call = view.selected;
  const band = bands.find(({kind, row}) => kind === "calls" && row === call?.row);
  if (!call || !band) return;
  const {y, height} = laneBox(band, Math.min(call.depth, MOST_LANES) - 1);
  const left = Math.max(surface.xOf(call.start), -4);
  const right = Math.min(surface.xOf(call.end), surface.width + 4);
  if (right < left) return;
  for (const [colour, lineWidth] of /** @type {const} */ ([
    [ink.surface, 4],
    [ink.text, 2],
  ])) {
    Object.assign(context, {strokeStyle: colour, lineWidth});
    context.strokeRect(Math.round(left), y, Math.max(Math.round(right - left), 2), height);
  }
}
