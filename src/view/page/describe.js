/** How functions and calls are presented, wherever they appear. */
import {colourOf} from "./colours.js";
import {div, element, swatch} from "./dom.js";
import {duration, instant} from "./format.js";
import {functionName} from "./trace.js";

/** A function's colour and name. @param {number} index */
export const functionLabel = (index) => [
  swatch(colourOf(index).fill),
  element("span", {className: "name", title: functionName(index)}, functionName(index)),
];

/** @param {number} index */
export const functionTitle = (index) => div("title", ...functionLabel(index));

/** @param {{start: number, end: number, unfinished: boolean}} call @returns {[string, string][]} */
export function callFacts({start, end, unfinished}) {
  const scale = Math.max(Math.abs(start), Math.abs(end));
  return [
    ["Duration", `${unfinished ? "at least " : ""}${duration(end - start)}`],
    ["Start", instant(start, 1, scale)],
    ["End", unfinished ? "never left" : instant(end, 1, scale)],
  ];
}
