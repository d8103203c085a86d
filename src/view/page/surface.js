/** A canvas that follows its size on the page and the screen's density. Drawing is in CSS pixels. */
import {ink} from "./theme.js";
import {refresh, view} from "./view.js";

export class Surface {
  /** @param {HTMLElement} node */
  constructor(node) {
    this.canvas = /** @type {HTMLCanvasElement} */ (node);
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.width = node.clientWidth;
    this.height = node.clientHeight;
    new ResizeObserver(() => {
      this.width = node.clientWidth;
      this.height = node.clientHeight;
      refresh();
    }).observe(node);
  }

  /** What any picture on it depends on. */
  get inputs() {
    return [this.width, this.height, devicePixelRatio, ink.surface];
  }

  /** Empties the canvas and gives its context. */
  clear() {
    const {canvas, context} = this;
    const [width, height] = [this.width, this.height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, {width, height});
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, this.width + 1, this.height + 1);
    context.font = `11px ${ink.font}`;
    context.textBaseline = "middle";
    context.textAlign = "left";
    return context;
  }

  /** @param {MouseEvent} event */
  pointOf(event) {
    const {left, top} = this.canvas.getBoundingClientRect();
    return {x: event.clientX - left, y: event.clientY - top};
  }

  /** Where a time lies, if the surface shows the visible window. @param {number} time */
  xOf(time) {
    return ((time - view.from) / (view.until - view.from)) * this.width;
  }

  /** @param {number} x */
  timeAt(x) {
    return view.from + (x / this.width) * (view.until - view.from);
  }
}

/** The text, cut with an ellipsis to fit. @param {CanvasRenderingContext2D} context @param {string} text */
export function shortened(context, text, room = 0) {
  const start = text.slice(0, room / 3); // no letter is narrower, and names can be very long
  const {width} = context.measureText(start);
  if (width <= room && start === text) return text;
  const letters = Math.floor(start.length * Math.min(room / width, 1)) - 2;
  return letters >= 3 ? `${start.slice(0, letters)}…` : "";
}
