/** What the wheel, drags and clicks do on the timeline. */
/** @import {Drag} from "./drag.js" */
import {attempt} from "./activity.js";
import {areArrowsFew, arrowAt, followArrow} from "./arrows.js";
import {axis} from "./axis.js";
import {byId, fill} from "./dom.js";
import {onDrag} from "./drag.js";
import {clamp, duration} from "./format.js";
import {probeAt} from "./hover.js";
import {ROW_HEIGHTS, heightAt, layout, positionAt, scroller} from "./layout.js";
import {findCall, fitted, pan, reveal, scrollRows, zoom} from "./navigation.js";
import {report} from "./source.js";
import {plot} from "./timeline.js";
import {step} from "./undo.js";
import {change, view} from "./view.js";

const WHEEL_PAUSE = 400; // milliseconds that end one turn of the wheel
const WHEEL_PIXELS = [1, 33, 600]; // by deltaMode
const LEAST_BOX = {width: 4, height: 40};

/** The present turn of the wheel, which is one step to undo. */
let turn = {time: -Infinity};

/** @param {WheelEvent} event */
function wheel(event) {
  event.preventDefault();
  if (event.timeStamp - turn.time > WHEEL_PAUSE) turn = {time: 0};
  turn.time = event.timeStamp;
  const [dx, dy] = [event.deltaX, event.deltaY].map((delta) => delta * WHEEL_PIXELS[event.deltaMode]);
  if (event.altKey) scrollRows(dy);
  else if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) pan((dx || dy) / plot.width, turn);
  else zoom(2 ** (dy / (event.ctrlKey ? 100 : 240)), plot.pointOf(event).x / plot.width, turn);
}

/** @param {PointerEvent} down @returns {Drag} */
function panning(down) {
  const {from, until} = view;
  const scrolled = scroller.scrollTop;
  return {
    move({clientX, clientY}) {
      const shift = ((down.clientX - clientX) / plot.width) * (until - from);
      const y = clamp(scrolled + down.clientY - clientY, 0, scroller.scrollHeight - scroller.clientHeight);
      step({...fitted(from + shift, until + shift), top: positionAt(y)}, down);
    },
    click(event) {
      const arrow = areArrowsFew() && arrowAt(plot.pointOf(event));
      if (arrow) followArrow(arrow);
      else withCallAt(event, (selected) => change({selected}));
    },
  };
}

/** The fields that let the rows between two heights fill the timeline. @param {number} top @param {number} bottom */
function fillingRows(top, bottom) {
  const [first, last] = [top, bottom].map((y) => Math.floor(positionAt(scroller.scrollTop + y)));
  const factor = plot.height / (heightAt(last + 1) - heightAt(first) || 1);
  return {top: first, rowHeight: clamp(Math.floor(layout().rowHeight * factor), ROW_HEIGHTS.least, ROW_HEIGHTS.most)};
}

/** A drag that zooms to a box. A flat box, or one from the axis, zooms only time. @param {PointerEvent} down @returns {Drag} */
function boxing(down) {
  const box = byId("box");
  const corners = (/** @type {PointerEvent} */ event) => {
    const [a, b] = [plot.pointOf(down), plot.pointOf(event)];
    const [left, right] = [Math.min(a.x, b.x), Math.max(a.x, b.x)].map((x) => clamp(x, 0, plot.width));
    const [top, bottom] = [Math.min(a.y, b.y), Math.max(a.y, b.y)].map((y) => clamp(y, 0, plot.height));
    const flat = a.y < 0 || bottom - top < LEAST_BOX.height;
    return {left, right, flat, top: flat ? 0 : top, bottom: flat ? plot.height : bottom};
  };
  return {
    move(event) {
      const {left, right, top, bottom} = corners(event);
      box.hidden = false;
      box.style.inset = `${top}px ${plot.width - right}px ${plot.height - bottom}px ${left}px`;
      fill(box, duration(plot.timeAt(right) - plot.timeAt(left)));
    },
    drop(event) {
      const {left, right, top, bottom, flat} = corners(event);
      if (right - left < LEAST_BOX.width) return;
      step({...fitted(plot.timeAt(left), plot.timeAt(right)), ...(flat ? {} : fillingRows(top, bottom))});
    },
    end: () => (box.hidden = true),
  };
}

/** @param {MouseEvent} event @param {(call: import("./types.js").Call | null) => void} action */
function withCallAt(event, action) {
  const query = report ? undefined : probeAt(plot.pointOf(event))?.query;
  void attempt(async () => action(query ? await findCall(query) : null));
}

export function startGestures() {
  for (const {canvas} of [plot, axis]) canvas.addEventListener("wheel", wheel, {passive: false});
  onDrag(plot.canvas, (down) => (down.shiftKey ? boxing(down) : panning(down)));
  onDrag(axis.canvas, boxing);
  plot.canvas.ondblclick = (event) => withCallAt(event, (call) => call && reveal(call, call));
}
