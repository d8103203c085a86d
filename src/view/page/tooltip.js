/** The box that follows the pointer. */
import {byId, fill} from "./dom.js";

const GAP = 14;
const box = byId("tooltip");

/** @param {MouseEvent} event @param {import("./dom.js").Child[]} children */
export function showTooltip({clientX, clientY}, ...children) {
  fill(box, ...children);
  box.hidden = false;
  const {offsetWidth: width, offsetHeight: height} = box;
  const x = clientX + GAP + width > innerWidth ? clientX - GAP - width : clientX + GAP;
  const y = clientY + GAP + height > innerHeight ? clientY - GAP - height : clientY + GAP;
  box.style.translate = `${Math.max(x, 0)}px ${Math.max(y, 0)}px`;
}

export function hideTooltip() {
  box.hidden = true;
}
