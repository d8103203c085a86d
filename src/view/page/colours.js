/**
 * Each function's colour. A kind of function keeps to one family: MPI is vermilion and the program's own code is blue,
 * which all common kinds of colour blindness tell apart. Within a family, lightness differs as well as hue.
 */
/** @import {Kind} from "./types.js" */
import {functionsByTime} from "./trace.js";

/** @type {Record<Kind, {label: string, shades: string[]}>} The first shade stands for the kind. */
export const KINDS = {
  user: {
    label: "Application",
    shades: ["#4a90d9", "#8fd0ee", "#23949f", "#8c86dd", "#2c5fad", "#7fd3cf", "#bdb8f2", "#1d6f91", "#6155b8"],
  },
  gpu: {label: "GPU", shades: ["#c873ad", "#e5a9d2", "#9c4483", "#d78fc0", "#b25a98"]},
  io: {label: "Input and output", shades: ["#8a939c", "#b9c0c7", "#626b75", "#a1a9b1"]},
  openmp: {label: "OpenMP", shades: ["#edd04a", "#f7e996", "#d6bb2e", "#f2de70"]},
  threads: {label: "Threads", shades: ["#cfcb93", "#e3e0b8", "#b5b175"]},
  communication: {label: "Other communication", shades: ["#8f6a4e", "#b08e74", "#6e4d35"]},
  mpi: {label: "MPI", shades: ["#e2602b", "#f59468", "#b2410f", "#ec7a49", "#ca4f1a", "#f8ad8b", "#93340b"]},
};

/** @typedef {{fill: string, text: string, pixel: number}} Colour `pixel` is the fill as a word of ImageData */

/** @param {string} fill @returns {Colour} */
function describe(fill) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(fill.slice(at, at + 2), 16));
  const luminance = 0.2126 * (red / 255) ** 2.2 + 0.7152 * (green / 255) ** 2.2 + 0.0722 * (blue / 255) ** 2.2;
  const [pixel] = new Uint32Array(Uint8Array.of(red, green, blue, 255).buffer);
  return {fill, text: luminance > 0.21 ? "#10151c" : "#ffffff", pixel};
}

/** FNV-1a. @param {string} name */
function hash(name) {
  let value = 0x811c9dc5;
  for (let at = 0; at < name.length; at++) value = Math.imul(value ^ name.charCodeAt(at), 0x01000193);
  return value >>> 0;
}

/** @type {Colour[]} */
const colours = [];
const UNKNOWN = describe("#8a939c");

/** A name picks its shade, so it keeps it from run to run, unless a function with more time has taken that one. */
export function assignColours() {
  const functions = functionsByTime();
  for (const [kind, {shades}] of Object.entries(KINDS)) {
    const described = shades.map(describe);
    const taken = new Set();
    for (const {name, index} of functions.filter((entry) => entry.kind === kind)) {
      let shade = hash(name) % shades.length;
      while (taken.size < shades.length && taken.has(shade)) shade = (shade + 1) % shades.length;
      taken.add(shade);
      colours[index] = described[shade];
    }
  }
}

/** @param {number} index */
export const colourOf = (index) => colours[index] ?? UNKNOWN;
