/**
 * Counter tracks: the least and greatest value in each pixel, on a scale that holds the row's whole run.
 * A track that is switched between value and rate is made from the samples in the window, and has the window's scale.
 */
/** @import {Query, Track, Window} from "./types.js" */
/** @import {Band} from "./layout.js" */
/** @import {Surface} from "./surface.js" */
import {feed} from "./feed.js";
import {bytes, clamp, quantity} from "./format.js";
import {MOST_PIXELS} from "./lanes.js";
import {toRanges} from "./ranges.js";
import {ask} from "./source.js";
import {ink} from "./theme.js";
import {info} from "./trace.js";
import {refresh, view, visibleWindow} from "./view.js";

const MOST_ROWS = 64;
const MARGIN = 4;

/** @type {(Track & Window & {isRate: boolean})[]} Replaced by each answer. */
export let tracks = [];

const want = feed(
  (/** @type {Query[]} */ queries) => Promise.all(queries.map((query) => ask("counters", query))),
  (answers, queries) => {
    tracks = answers.flatMap(({from, until, tracks: found}, at) =>
      found.map((track) => ({
        ...track,
        from,
        until,
        isRate: info.counters[track.counter].rate !== Boolean(queries[at].switched),
      })),
    );
    refresh();
  },
);

/** @param {Band[]} bands @param {number} width */
export function requestTracks(bands, width) {
  const wanted = bands.filter(({kind}) => kind === "track");
  const queries = [...new Set(wanted.map(({counter}) => counter))].map((counter) => ({
    ...visibleWindow(),
    width: Math.min(width, MOST_PIXELS),
    counters: counter,
    switched: view.switched.has(counter) ? 1 : undefined,
    rows: toRanges(wanted.flatMap((band) => (band.counter === counter ? [band.row] : [])).slice(0, MOST_ROWS)),
  }));
  want(queries.length ? queries : null);
}

/** @param {Band} band */
const trackOf = (band) => tracks.find(({row, counter}) => row === band.row && counter === band.counter);

/** @param {number} counter */
export const showsRate = (counter) => info.counters[counter].rate !== view.switched.has(counter);

/** @param {{counter: number, isRate: boolean}} track @param {number} value */
function withUnit({counter, isRate}, value) {
  const {unit} = info.counters[counter];
  const amount =
    /^bytes?$/i.test(unit) && value >= 0 ? bytes(value) : `${quantity(value)} ${unit === "#" ? "" : unit}`.trim();
  return isRate ? `${amount}/s` : amount;
}

/** @param {Surface} surface @param {Band} band */
export function drawTrack(surface, band) {
  const {context} = surface;
  const track = trackOf(band);
  if (!track) return;
  const {min, max, low, high} = track;
  const floor = band.y + band.height - MARGIN;
  const yOf = (/** @type {number} */ value) =>
    floor - (high > low ? (value - low) / (high - low) : 0.5) * (band.height - 2 * MARGIN);
  const left = surface.xOf(track.from);
  const step = (surface.xOf(track.until) - left) / min.length;
  const [area, line] = [new Path2D(), new Path2D()];
  for (let first = 0, next = 1; first < min.length; first = next++) {
    const [least, most] = [min[first], max[first]];
    while (least === most && min[next] === least && max[next] === most) next++;
    if (least === null || most === null) continue;
    const [x, width] = [left + first * step, (next - first) * step];
    const [top, bottom] = [yOf(most), yOf(least)];
    area.rect(x, top, width, floor + MARGIN - 1 - top);
    line.rect(x, top - 0.5, width, bottom - top + 1.25);
    const before = yOf(clamp(most, min[first - 1] ?? most, max[first - 1] ?? most));
    line.rect(x, Math.min(top, before), 1, Math.abs(top - before));
  }
  Object.assign(context, {fillStyle: ink.accent, globalAlpha: 0.16});
  context.fill(area);
  context.globalAlpha = 1;
  context.fill(line);
  const range = high > low ? `${withUnit(track, low)} to ${withUnit(track, high)}` : withUnit(track, high);
  const scale = track.exact === false ? `≈ ${range}; zoom in for all samples` : range;
  Object.assign(context, {fillStyle: ink.surface, globalAlpha: 0.8});
  context.fillRect(2, band.y + 2, context.measureText(scale).width + 8, 14);
  Object.assign(context, {fillStyle: ink.muted, globalAlpha: 1});
  context.fillText(scale, 6, band.y + 10);
}

/** What the track shows at a time, as text. @param {Band} band @param {number} time */
export function valueAt(band, time) {
  const track = trackOf(band);
  if (!track) return "";
  const at = Math.floor(((time - track.from) / (track.until - track.from)) * track.min.length);
  const [least, most] = [track.min[at] ?? null, track.max[at] ?? null];
  if (least === null || most === null) return "no sample";
  return `${least < most ? `${withUnit(track, least)} to ` : ""}${withUnit(track, most)}`;
}

/** A sample with all its digits. @param {number} counter @param {number} value */
export function sampleText(counter, value) {
  const {unit} = info.counters[counter];
  const digits = value.toLocaleString("en-US", {maximumSignificantDigits: Number.isInteger(value) ? 21 : 12});
  return `${digits} ${unit === "#" ? "" : unit}`.trim();
}
