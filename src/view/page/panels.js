/** The tabs under the timeline. Only the open panel follows the window, and only once that has come to rest. */
import {debounced} from "./activity.js";
import {timeLabel} from "./axis.js";
import {byId, fill} from "./dom.js";
import {onDrag} from "./drag.js";
import {findingsPanel} from "./findings.js";
import {flamePanel} from "./flame.js";
import {clamp} from "./format.js";
import {functionsPanel} from "./functions.js";
import {matrixPanel} from "./matrix.js";
import {report} from "./source.js";
import {info, wholeScope} from "./trace.js";
import {change, view, visibleWindow, watch} from "./view.js";

const REST_MILLISECONDS = 100;
const LEAST_HEIGHT = 120;
const LEAST_ABOVE = 220;

/** @typedef {(body: HTMLElement) => (window: import("./types.js").Window | null) => void} Panel */

/** @type {Record<string, Panel>} In the order of their keys, 1 to 4. */
export const PANELS = {findings: findingsPanel, functions: functionsPanel, flame: flamePanel, matrix: matrixPanel};

/** @param {string} name */
export const togglePanel = (name) => change({panel: view.panel === name ? "" : name});

export function startPanels() {
  const panels = Object.entries(PANELS).map(([name, start]) => ({name, follow: start(byId(name))}));
  const follow = () => {
    const whole = report || (view.from <= info.start && view.until >= info.end);
    fill(byId("scope"), whole ? wholeScope() : `${timeLabel(view.from)} to ${timeLabel(view.until)}`);
    for (const panel of panels)
      panel.follow(panel.name === view.panel ? (report ? {from: info.start, until: info.end} : visibleWindow()) : null);
  };
  const open = () => {
    for (const {name} of panels) {
      byId(name).hidden = name !== view.panel;
      byId(`${name}-tab`).setAttribute("aria-selected", String(name === view.panel));
    }
    byId("panels").classList.toggle("closed", !Object.hasOwn(PANELS, view.panel));
    follow();
  };
  for (const {name} of panels) byId(`${name}-tab`).onclick = () => togglePanel(name);
  onDrag(byId("splitter"), () => ({
    move({clientY}) {
      const height = clamp(innerHeight - clientY, LEAST_HEIGHT, innerHeight - LEAST_ABOVE);
      byId("panels").style.setProperty("--height", `${height}px`);
    },
  }));
  watch(() => [view.panel], open);
  watch(() => [view.from, view.until], debounced(REST_MILLISECONDS, follow));
}
