/** The rows: one canvas the size of what is in sight, held in place while the browser scrolls a box behind it. */
import {drawArrows, messages, requestArrows} from "./arrows.js";
import {ticks} from "./axis.js";
import {drawBars, drawSelection} from "./bars.js";
import {byId} from "./dom.js";
import {showLabels} from "./labels.js";
import {loaded, requestLanes} from "./lanes.js";
import {heightAt, layout, positionAt, scroller, visibleBands} from "./layout.js";
import {Surface} from "./surface.js";
import {ink} from "./theme.js";
import {info, rows} from "./trace.js";
import {drawTrack, requestTracks, tracks} from "./tracks.js";
import {change, view, watch} from "./view.js";

const AHEAD_PIXELS = 200; // rows this near are loaded before they scroll into sight

export const plot = new Surface(byId("plot"));

function place() {
  byId("extent").style.height = `${layout().height}px`;
  const y = heightAt(view.top);
  if (Math.abs(scroller.scrollTop - y) >= 1) scroller.scrollTop = y;
}

function request() {
  if (!plot.width) return;
  const bands = visibleBands();
  requestLanes(visibleBands(AHEAD_PIXELS), plot.width);
  requestTracks(bands, plot.width);
  requestArrows(bands);
}

function draw() {
  const context = plot.clear();
  const bands = visibleBands();
  context.fillStyle = ink.grid;
  for (const {x} of ticks()) context.fillRect(x, 0, 1, plot.height);
  for (const band of bands) {
    const {kind, row, y, height} = band;
    context.fillStyle = kind === "heading" ? ink.raised : ink.grid;
    if (kind === "heading") context.fillRect(0, y, plot.width, height);
    else if (height >= 14) context.fillRect(0, y + height - 1, plot.width, 1);
    if (kind === "track") drawTrack(plot, band);
    context.fillStyle = ink.muted;
    if (kind === "calls" && !rows.depth[row] && height >= 14) context.fillText("No calls", 6, y + height / 2);
  }
  if (!info.calls && !view.counters.size)
    context.fillText("There are no calls. Choose counters in the menu above.", 6, layout().height + 16);
  drawBars(plot, bands);
  drawSelection(plot, bands);
  drawArrows(plot);
}

export function startTimeline() {
  const timeline = byId("timeline");
  new ResizeObserver(() => {
    timeline.style.setProperty("--rows-height", `${scroller.clientHeight}px`);
    timeline.style.setProperty("--scrollbar", `${scroller.offsetWidth - scroller.clientWidth}px`);
  }).observe(scroller);
  scroller.onscroll = () => change({top: positionAt(scroller.scrollTop)});
  const vertical = () => [layout(), scroller.scrollTop, plot.height];
  const both = () => [...vertical(), ...plot.inputs, view.from, view.until, view.hidden, view.arrows];
  watch(() => [layout(), view.top], place);
  watch(both, request);
  watch(() => [...both(), view.search, view.selected, loaded, tracks, messages], draw);
  watch(
    () => [...vertical(), view.selected?.row],
    () => showLabels(visibleBands()),
  );
}
