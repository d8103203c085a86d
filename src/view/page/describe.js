/** How functions and calls are presented, wherever they appear. */
import {colourOf} from "./colours.js";
import {div, span, swatch} from "./dom.js";
import {duration, instant} from "./format.js";
import {nameLabels} from "./names.js";
import {functionName, info} from "./trace.js";

/** @type {ReturnType<nameLabels> | undefined} */
let labelOf;

/** A function's colour and name, for a list. @param {number} index */
export function functionLabel(index) {
  labelOf ??= nameLabels(info.functions.map((_, each) => functionName(each)));
  return [swatch(colourOf(index).fill), labelOf(functionName(index))];
}

/** A function's colour and name, for a heading that may wrap. @param {number} index */
export const functionTitle = (index) => div("title", swatch(colourOf(index).fill), span("name", functionName(index)));

/** @param {{start: number, end: number, unfinished: boolean}} call @returns {[string, string][]} */
export function callFacts({start, end, unfinished}) {
  const scale = Math.max(Math.abs(start), Math.abs(end));
  return [
    ["Duration", `${unfinished ? "at least " : ""}${duration(end - start)}`],
    ["Start", instant(start, 1, scale)],
    ["End", unfinished ? "never left" : instant(end, 1, scale)],
  ];
}
