/** The panel with the flame graph: callers above, and each call path as wide as its time. */
/** @import {Profile, Window} from "./types.js" */
import {colourOf} from "./colours.js";
import {functionTitle} from "./describe.js";
import {div, element, facts, fill, placeholder, span} from "./dom.js";
import {feed} from "./feed.js";
import {duration, percent} from "./format.js";
import {goToLongestOnPath} from "./search.js";
import {ask, report} from "./source.js";
import {hideTooltip, showTooltip} from "./tooltip.js";
import {functionName} from "./trace.js";

const FRAME_HEIGHT = 20;
const LEAST_SHARE = 0.001;
const LEAST_FOR_NAME = 0.03;

/**
 * @typedef {object} Frame
 * @property {number} index of its function
 * @property {number} path the number of its call path
 * @property {number} depth
 * @property {number} inclusive
 * @property {number} exclusive
 * @property {Frame[]} children
 */

/** @param {Profile} profile */
function treeOf({flame, paths, total}) {
  /** @type {Frame[]} */
  const stack = [{index: -1, path: 0, depth: 0, inclusive: total, exclusive: 0, children: []}];
  for (let at = 0; at < flame.length; at += 4) {
    const [depth, index, inclusive, exclusive] = flame.slice(at, at + 4);
    stack[depth] = {index, path: paths[at / 4], depth, inclusive, exclusive, children: []};
    stack[depth - 1].children.push(stack[depth]);
  }
  return stack[0];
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

    /** @param {Frame} frame @param {number[]} callPath @param {number} left @param {number} width */
    function add({index, depth, inclusive, exclusive}, callPath, left, width) {
      const onclick = () => {
        focus = callPath;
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
    const waiting = [{frame: focused, callPath: focus.slice(0, focused.depth), left: 0}];
    for (const {frame, callPath, left} of waiting) {
      add(frame, callPath, left, frame.inclusive / focused.inclusive);
      let x = left;
      for (const child of frame.children.sort((a, b) => b.inclusive - a.inclusive)) {
        const width = child.inclusive / focused.inclusive;
        if (width >= LEAST_SHARE) waiting.push({frame: child, callPath: [...callPath, child.index], left: x});
        x += width;
      }
    }
    graph.style.height = `${(deepest + 1) * FRAME_HEIGHT}px`;
    const verb = report ? "Mark " : "Show the longest call of ";
    const hint = focused.depth
      ? element(
          "button",
          {className: "link", onclick: () => goToLongestOnPath(focused.index, focused.path)},
          verb,
          functionName(focused.index),
          !report && " on this path",
        )
      : span("aside", "Click a frame to widen it.");
    fill(body, div("hint", hint), graph);
  }

  return feed((/** @type {Window} */ window) => ask("profile", window), show, body);
}
