/** The rows: one canvas the size of what is in sight, held in place while the browser scrolls a box behind it. */
import {arrows, drawArrows, highlighted, requestArrows} from "./arrows.js";
import {ticks} from "./axis.js";
import {drawBars, drawSelection} from "./bars.js";
import {criticalPath, drawCriticalPath, requestCriticalPath} from "./critical.js";
import {byId} from "./dom.js";
import {showLabels} from "./labels.js";
import {loaded, requestLanes} from "./lanes.js";
import {heightAt, layout, positionAt, scroller, visibleBands} from "./layout.js";
import {drawMarks, matchMarks, requestMarks} from "./marks.js";
import {Surface} from "./surface.js";
import {ink} from "./theme.js";
import {info, rows} from "./trace.js";
import {drawTrack, requestTracks, tracks} from "./tracks.js";
import {change, view, watch} from "./view.js";

const AHEAD_PIXELS = 200; // rows this near are loaded before they scroll into sight

export const plot = new Surface(byId("plot"));

/** The layout and the offset that the scroller was last given, or that the user last scrolled to. */
let placed = {layout: /** @type {unknown} */ (null), offset: 0};

function place() {
  byId("extent").style.height = `${layout().height}px`;
  const y = heightAt(view.top);
  if (Math.abs(scroller.scrollTop - y) >= 1) scroller.scrollTop = y;
  placed = {layout: layout(), offset: scroller.scrollTop};
}

/** The browser also reports the scrolling of place(), a frame later. By then the offset may belong to an old layout. */
function followScrolling() {
  if (placed.layout !== layout() || placed.offset === scroller.scrollTop) return;
  placed.offset = scroller.scrollTop;
  change({top: positionAt(scroller.scrollTop)});
}

function request() {
  if (!plot.width) return;
  const bands = visibleBands();
  requestLanes(visibleBands(AHEAD_PIXELS), plot.width);
  requestTracks(bands, plot.width);
  requestMarks(bands, plot.width);
  requestArrows(bands);
  requestCriticalPath(plot.width);
}

function draw() {
  const context = plot.clear();
  const bands = visibleBands();
  context.fillStyle = ink.grid;
  for (const {x} of ticks()) context.fillRect(x, 0, 1, plot.height);
  for (const band of bands) {
    const {kind, row, y, height} = band;
    const isDivider = kind === "heading" || kind === "gap";
    context.fillStyle = isDivider ? ink.raised : ink.grid;
    if (isDivider) context.fillRect(0, y, plot.width, height);
    else if (height >= 14) context.fillRect(0, y + height - 1, plot.width, 1);
    if (kind === "track") drawTrack(plot, band);
    context.fillStyle = ink.muted;
    if (kind === "calls" && !rows.depth[row] && height >= 14) context.fillText("No calls", 6, y + height / 2);
  }
  if (!info.calls && !view.counters.size)
    context.fillText("There are no calls. Choose counters in the menu above.", 6, layout().height + 16);
  drawBars(plot, bands);
  drawMarks(plot, bands);
  drawSelection(plot, bands);
  drawCriticalPath(plot);
  drawArrows(plot);
}

export function startTimeline() {
  const timeline = byId("timeline");
  new ResizeObserver(() => {
    timeline.style.setProperty("--rows-height", `${scroller.clientHeight}px`);
    timeline.style.setProperty("--scrollbar", `${scroller.offsetWidth - scroller.clientWidth}px`);
  }).observe(scroller);
  scroller.onscroll = followScrolling;
  const vertical = () => [layout(), scroller.scrollTop, plot.height];
  const both = () => [
    ...vertical(),
    ...plot.inputs,
    view.from,
    view.until,
    view.hidden,
    view.arrows,
    view.critical,
    view.search,
  ];
  watch(() => [layout(), view.top], place);
  watch(() => [...both(), view.selected, view.switched], request);
  watch(() => [...both(), view.selected, loaded, matchMarks, criticalPath, tracks, arrows, highlighted], draw);
  watch(
    () => [...vertical(), view.selected?.row, view.marks, view.switched],
    () => showLabels(visibleBands()),
  );
}
