/** Draws calls. Each lane is painted as one line of pixels and stretched, far cheaper than a rectangle a call. */
/** @import {Band} from "./layout.js" */
/** @import {Surface} from "./surface.js" */
import {colourOf} from "./colours.js";
import {element} from "./dom.js";
import {firstAfter, lanesOf} from "./lanes.js";
import {MOST_LANES, laneBox} from "./layout.js";
import {matches} from "./matches.js";
import {shortened} from "./surface.js";
import {ink} from "./theme.js";
import {functionName} from "./trace.js";
import {view} from "./view.js";

const LEAST_FOR_EDGE = 5;
const LEAST_FOR_NAME = {width: 36, height: 13};

const alphaMask = (/** @type {number} */ alpha) => new Uint32Array(Uint8Array.of(255, 255, 255, alpha).buffer)[0];
const DIMMED = alphaMask(45);
const EDGE = alphaMask(110);
const lines = element("canvas");

/** @param {Surface} surface @param {Band[]} bands */
export function drawBars({canvas, context, width, height}, bands) {
  const boxes = bands
    .flatMap((band) =>
      band.kind === "calls" ? lanesOf(band.row).map((lane, at) => ({lane, ...laneBox(band, at)})) : [],
    )
    .filter((box) => box.y < height && box.y + box.height > 0);
  if (!boxes.length || !canvas.width) return;
  const image = new ImageData(canvas.width, boxes.length);
  const pixels = new Uint32Array(image.data.buffer);
  const scale = image.width / (view.until - view.from);
  const lit = matches();
  const names = [];
  for (const [line, box] of boxes.entries()) {
    const {spans, grain} = box.lane;
    const base = line * image.width;
    for (let at = firstAfter(box.lane, view.from - 1); at < spans.length && spans[at] <= view.until; at += 3) {
      const index = spans[at + 2];
      if (view.hidden.has(index) || spans[at + 1] < view.from) continue;
      const left = Math.min(Math.max(Math.round((spans[at] - view.from) * scale), 0), image.width - 1);
      const right = Math.min(Math.max(Math.round((spans[at + 1] - view.from) * scale), left + 1), image.width);
      const dimmed = lit !== null && !lit.has(index);
      const {pixel, text} = colourOf(index);
      pixels.fill(dimmed ? pixel & DIMMED : pixel, base + left, base + right);
      const [x, room] = [left / devicePixelRatio, (right - left) / devicePixelRatio];
      const touchesItsLike =
        at + 3 < spans.length && spans[at + 3] - spans[at + 1] < 1 / scale && colourOf(spans[at + 5]).pixel === pixel;
      if (!grain && room >= LEAST_FOR_EDGE && touchesItsLike) pixels[base + right - 1] &= EDGE;
      if (room >= LEAST_FOR_NAME.width && box.height >= LEAST_FOR_NAME.height)
        names.push({index, x, y: box.y + box.height / 2, room, colour: dimmed ? ink.muted : text});
    }
  }
  Object.assign(lines, {width: image.width, height: image.height});
  lines.getContext("2d")?.putImageData(image, 0, 0);
  context.imageSmoothingEnabled = false;
  boxes.forEach((box, line) => context.drawImage(lines, 0, line, image.width, 1, 0, box.y, width, box.height));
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
