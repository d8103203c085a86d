/** The panel with the flame graph: callers above, and each call path as wide as its time. */
/** @import {Profile, Window} from "./types.js" */
import {colourOf} from "./colours.js";
import {functionTitle} from "./describe.js";
import {div, element, facts, fill, placeholder, span} from "./dom.js";
import {feed} from "./feed.js";
import {duration, percent} from "./format.js";
import {goToLongest} from "./search.js";
import {ask, report} from "./source.js";
import {hideTooltip, showTooltip} from "./tooltip.js";
import {functionName} from "./trace.js";

const FRAME_HEIGHT = 20;
const LEAST_SHARE = 0.001;
const LEAST_FOR_NAME = 0.03;

/** @typedef {{index: number, depth: number, inclusive: number, exclusive: number, children: Frame[]}} Frame */

/** @param {Profile} profile */
function treeOf({flame, total}) {
  /** @type {Frame[]} */
  const path = [{index: -1, depth: 0, inclusive: total, exclusive: 0, children: []}];
  for (let at = 0; at < flame.length; at += 4) {
    const [depth, index, inclusive, exclusive] = flame.slice(at, at + 4);
    path[depth] = {index, depth, inclusive, exclusive, children: []};
    path[depth - 1].children.push(path[depth]);
  }
  return path[0];
}

/** @type {import("./panels.js").Panel} */
export function flamePanel(body) {
  /** @type {number[]} The functions on the way to the frame that fills the width. It outlasts a change of window. */
  let focus = [];

  /** @param {Profile} profile */
  function show(profile) {
    hideTooltip();
    if (!profile.flame.length || !profile.total) return fill(body, placeholder("No calls in this window"));
    const about = profile.exact ? "" : "≈ ";
    const graph = div("frames");
    let deepest = 0;

    /** @param {Frame} frame @param {number[]} way @param {number} left @param {number} width */
    function add({index, depth, inclusive, exclusive}, way, left, width) {
      const onclick = () => {
        focus = way;
        show(profile);
      };
      const name = depth ? functionName(index) : `All rows, ${about}${duration(inclusive)}`;
      const button = element("button", {className: width < LEAST_FOR_NAME ? "frame narrow" : "frame", onclick}, name);
      const place = {left: `${left * 100}%`, width: `${width * 100}%`, top: `${depth * FRAME_HEIGHT}px`};
      Object.assign(button.style, place, depth ? {background: colourOf(index).fill, color: colourOf(index).text} : {});
      const times = () =>
        facts([
          ["Inclusive", `${about}${duration(inclusive)} (${percent(inclusive / profile.total)})`],
          ["Exclusive", `${about}${duration(exclusive)} (${percent(exclusive / profile.total)})`],
        ]);
      if (depth) button.onpointermove = (event) => showTooltip(event, functionTitle(index), times());
      button.onpointerleave = hideTooltip;
      graph.append(button);
      deepest = Math.max(deepest, depth);
    }

    let focused = treeOf(profile);
    for (let next; (next = focused.children.find(({index}) => index === focus[focused.depth])); focused = next)
      add(focused, focus.slice(0, focused.depth), 0, 1);
    const waiting = [{frame: focused, way: focus.slice(0, focused.depth), left: 0}];
    for (const {frame, way, left} of waiting) {
      add(frame, way, left, frame.inclusive / focused.inclusive);
      let x = left;
      for (const child of frame.children.sort((a, b) => b.inclusive - a.inclusive)) {
        const width = child.inclusive / focused.inclusive;
        if (width >= LEAST_SHARE) waiting.push({frame: child, way: [...way, child.index], left: x});
        x += width;
      }
    }
    graph.style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
    const verb = report ? "Mark " : "Show the longest call of ";
    const hint = focused.depth
      ? element(
          "button",
          {className: "link", onclick: () => goToLongest(focused.index)},
          verb,
          functionName(focused.index),
        )
      : span("aside", "Click a frame to widen it.");
    fill(body, div("hint", hint), graph);
  }

  return feed((/** @type {Window} */ window) => ask("profile", window), show);
}
