/**
 * Each function's colour. A kind of function keeps to one family: MPI is vermilion and the program's own code is blue,
 * which all common kinds of colour blindness tell apart. Within a family, lightness differs as well as hue.
 */
/** @import {Kind} from "./types.js" */
import {functionsByTime} from "./trace.js";

/** @type {Record<Kind, {label: string, shades: string[]}>} Middle, light and dark in turn. The first stands for the kind. */
export const KINDS = {
  user: {
    label: "Application",
    shades: ["#4a90d9", "#8fd0ee", "#2c5fad", "#2aa0ab", "#bdb8f2", "#1d6f91", "#8c86dd", "#86d8d3", "#6155b8"],
  },
  gpu: {label: "GPU", shades: ["#c873ad", "#ebb8dc", "#94407d", "#b56bc0", "#dba3e0", "#7a3585"]},
  io: {label: "Input and output", shades: ["#8a939c", "#b9c0c7", "#626b75"]},
  openmp: {label: "OpenMP", shades: ["#edd04a", "#f7e996", "#cdb326"]},
  threads: {label: "Threads", shades: ["#cfcb93", "#e3e0b8", "#aeaa6c"]},
  communication: {label: "Other communication", shades: ["#8f6a4e", "#b08e74", "#6e4d35"]},
  mpi: {label: "MPI", shades: ["#e2602b", "#f59468", "#b2410f", "#ec7745", "#f8b394", "#93340b"]},
};
const TONES = 3;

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

/**
 * A name picks its shade, so it keeps it from run to run. It gives way to functions with more time, so that the first
 * few of a kind differ in tone, and the next few in shade.
 */
export function assignColours() {
  const functions = functionsByTime();
  for (const [kind, {shades}] of Object.entries(KINDS)) {
    const described = shades.map(describe);
    /** @type {number[]} */
    const taken = [];
    for (const {name, index} of functions.filter((entry) => entry.kind === kind)) {
      let shade = hash(name) % shades.length;
      const period = taken.length < TONES ? TONES : shades.length;
      if (taken.length < shades.length) {
        while (taken.some((other) => other % period === shade % period)) shade = (shade + 1) % shades.length;
        taken.push(shade);
      }
      colours[index] = described[shade];
    }
  }
}

/** @param {number} index */
export const colourOf = (index) => colours[index] ?? UNKNOWN;
