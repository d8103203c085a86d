// Runs the WebAssembly build of Perfetto's trace processor under Node.js, for trace_processor.py.
//
//   node trace_processor.cjs FOLDER
//
// FOLDER holds engine_bundle.js, which expects to be a browser's worker, and its .wasm files. Each request on stdin
// gets one reply on stdout. Both are a TraceProcessorRpcStream after its size in four bytes, lowest first.
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const folder = process.argv[2];

/** @param {string} address */
const load = (address) => fs.readFileSync(path.join(folder, path.basename(address)));

/** The part of XMLHttpRequest with which the bundle loads its .wasm file. */
class FileRequest {
  /** @param {string} _method @param {string} address */
  open(_method, address) {
    this.status = 200;
    this.response = new Uint8Array(load(address)).buffer;
  }

  send() {}
}

const worker = vm.createContext({
  console: {log() {}, warn() {}, error: console.error},
  location: {href: "file:///"},
  WorkerGlobalScope: class {},
  XMLHttpRequest: FileRequest,
  ...{URL, TextDecoder, TextEncoder, crypto, performance, setTimeout, clearTimeout},
});
vm.runInContext(`self = globalThis; ${load("engine_bundle.js")}`, worker);
const WorkerBytes = vm.runInContext("Uint8Array", worker);

/** @type {Buffer[]} */
const replies = [];
const port = {postMessage: (/** @type {Uint8Array} */ bytes) => replies.push(Buffer.from(bytes))};
worker.onmessage({data: port});

let pending = Buffer.alloc(0);
process.stdin.on("data", (bytes) => {
  pending = Buffer.concat([pending, bytes]);
  if (pending.length < 4 || pending.length < 4 + pending.readUInt32LE()) return;
  port.onmessage({data: new WorkerBytes(pending.subarray(4))});
  pending = Buffer.alloc(0);
  const reply = Buffer.concat([Buffer.alloc(4), ...replies.splice(0)]);
  reply.writeUInt32LE(reply.length - 4);
  process.stdout.write(reply);
});
