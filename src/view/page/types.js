/**
 * The server's answers. Times are nanoseconds, rows and functions are indexes, and -1 is no function.
 *
 * @typedef {"user" | "mpi" | "openmp" | "threads" | "communication" | "io" | "gpu"} Kind
 * @typedef {"loading" | "ready" | "failed"} State
 * @typedef {{from: number, until: number}} Window
 * @typedef {{row: number, start: number, end: number}} Stretch
 * @typedef {Stretch & {depth: number, function: number}} Call
 *
 * @typedef {object} Info
 * @property {State} state
 * @property {number} progress
 * @property {string | null} error
 * @property {string} name
 * @property {string} path
 * @property {string} format
 * @property {string} origin
 * @property {number} start
 * @property {number} end
 * @property {number} events
 * @property {number} calls
 * @property {number} processes
 * @property {{name: string, kind: Kind, time: number}[]} functions
 * @property {{name: string, unit: string, rate: boolean}[]} counters
 * @property {boolean} messages
 * @property {string[]} warnings
 *
 * @typedef {object} Rows
 * @property {(string | null)[]} processes
 * @property {string[]} id
 * @property {string[]} name
 * @property {number[]} process
 * @property {("cpu" | "gpu" | "metric")[]} type
 * @property {number[]} depth
 * @property {number[][]} counters
 * @property {number} [omitted] the rows that a report has no room for
 *
 * @typedef {{runs: number[]} | {spans: number[]}} CodedLane
 * @typedef {{row: number, lanes: CodedLane[], busy: number[]}} CodedRow `busy` is runs of eighths; past them, 8
 * @typedef {Window & {width: number, rows: CodedRow[]}} Timeline
 * @typedef {Window & {width: number, kinds: Partial<Record<Kind, number[]>>}} Overview
 *
 * @typedef {object} Stack
 * @property {number} row
 * @property {{function: number, depth: number, start: number, end: number, unfinished: boolean}[]} stack
 * @property {string | null} file
 * @property {number | null} line
 * @property {{name: string, value: string}[]} attributes
 * @property {{time: number, text: string}[]} events
 *
 * @typedef {{count: number, match: Call | null}} Search
 * @typedef {{state: State, total: number, messages: number[]}} Messages
 * @typedef {(number | null)[]} Values
 * @typedef {{row: number, counter: number, low: number, high: number, min: Values, max: Values}} Track
 * @typedef {Window & {width: number, tracks: Track[]}} Counters
 * @typedef {{function: number, calls: number, inclusive: number, exclusive: number}} Totals
 * @typedef {{exact: boolean, total: number, functions: Totals[], flame: number[]}} Profile
 * @typedef {{state: State, senders: number[], receivers: number[], step: number, cells: number[]}} Matrix
 *
 * @typedef {object} Finding
 * @property {string} text
 * @property {string} state
 * @property {number} function
 * @property {number} share
 * @property {number} time
 * @property {number} count
 * @property {{time: number, count: number}} window
 * @property {Stretch} worst
 *
 * @typedef {object} Findings
 * @property {State} state
 * @property {string | null} error
 * @property {string | null} none
 * @property {string[]} notes
 * @property {Record<"parallel" | "load_balance" | "communication", number | null>} efficiency
 * @property {Finding[]} findings
 *
 * @typedef {object} Answers each route's answer
 * @property {Info} info
 * @property {Rows} rows
 * @property {Timeline} timeline
 * @property {Overview} overview
 * @property {Stack} call
 * @property {Search} search
 * @property {Messages} messages
 * @property {Counters} counters
 * @property {Profile} profile
 * @property {Matrix} matrix
 * @property {Findings} findings
 *
 * @typedef {Record<string, string | number | undefined>} Query
 */
export {};
