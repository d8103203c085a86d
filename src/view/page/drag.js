/** Tells a drag from a click, and follows it when the pointer leaves the element. */

const LEAST_PIXELS = 4;

/**
 * @typedef {object} Drag
 * @property {(event: PointerEvent) => void} move
 * @property {(event: PointerEvent) => void} [drop] after a drag
 * @property {(event: PointerEvent) => void} [click] if the pointer hardly moved
 * @property {() => void} [end] in any case, also when Escape or the browser has cancelled it
 */

/** @param {HTMLElement} node @param {(event: PointerEvent) => Drag} start */
export function onDrag(node, start) {
  node.addEventListener("pointerdown", (down) => {
    if (down.button !== 0 || !down.isPrimary) return;
    const drag = start(down);
    const listening = new AbortController();
    const options = {signal: listening.signal, capture: true};
    let moved = false;
    const end = () => {
      listening.abort();
      node.classList.remove("dragging");
      drag.end?.();
    };
    const move = (/** @type {PointerEvent} */ event) => {
      moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) >= LEAST_PIXELS;
      node.classList.toggle("dragging", moved);
      if (moved) drag.move(event);
    };
    const release = (/** @type {PointerEvent} */ event) => {
      (moved ? drag.drop : drag.click)?.(event);
      end();
    };
    node.setPointerCapture(down.pointerId);
    node.addEventListener("pointermove", move, options);
    node.addEventListener("pointerup", release, options);
    node.addEventListener("pointercancel", end, options);
    addEventListener("keydown", (event) => event.key === "Escape" && (event.stopPropagation(), end()), options);
  });
}
