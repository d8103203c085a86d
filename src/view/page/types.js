/**
 * The server's answers. Times are nanoseconds, rows and functions are indexes, and -1 is no function or no row.
 *
 * @typedef {"user" | "mpi" | "openmp" | "threads" | "communication" | "io" | "gpu"} Kind
 * @typedef {"loading" | "ready" | "failed"} State
 * @typedef {{from: number, until: number}} Window
 * @typedef {{row: number, start: number, end: number}} Stretch
 * @typedef {Stretch & {depth: number, function: number}} Call
 * @typedef {{row: number, role: string}} RowMark a word beside a row's name, such as "late"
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
 * @property {boolean} unwound `events` then includes the estimated enters and leaves, which the trace lacks
 * @property {number} calls
 * @property {number} processes
 * @property {{name: string, kind: Kind, time: number}[]} functions
 * @property {{name: string, unit: string, rate: boolean}[]} counters `rate` if it is first drawn as one
 * @property {boolean} messages
 * @property {Partial<Record<Kind, number>>} kinds the time in each, of which excluded calls keep their share
 * @property {string[]} coverage sentences on filters, damage and lossy times
 * @property {boolean} partial whether filters or damage leave out some of the run
 * @property {string[]} warnings
 *
 * @typedef {object} Rows
 * @property {(string | null)[]} processes
 * @property {number[]} ranks of the processes; -1 for none
 * @property {string[]} id
 * @property {string[]} name
 * @property {number[]} process
 * @property {("cpu" | "gpu" | "metric")[]} type
 * @property {number[]} depth
 * @property {number[][]} counters
 * @property {number} [omitted] the rows that a report has no room for
 *
 * @typedef {{runs: number[]} | {spans: number[]}} CodedLane
 * @typedef {{row: number, lanes: CodedLane[], busy: number[], excluded?: Partial<Record<Kind, number[]>>}} CodedRow
 *   `busy` has runs of pixels that are equally busy, in eighths; `excluded` the first pixel, length and lane of each run
 *   in which excluded calls of a kind took the time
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
 * @typedef {{row: number, counter: number, low: number, high: number, min: Values, max: Values, exact?: boolean, samples?: number[]}} Track
 * @typedef {Window & {width: number, tracks: Track[]}} Counters
 * @typedef {{function: number, calls: number, inclusive: number, exclusive: number}} Totals
 * @typedef {Window & {width: number, exact: boolean, rows: {row: number, runs: number[]}[]}} Marks
 *
 * @typedef {object} Profile
 * @property {boolean} exact
 * @property {number} total
 * @property {Totals[]} functions all, or else the first `listed` in every order of the table
 * @property {number} function_count
 * @property {number} listed
 * @property {number[]} flame the depth, function, inclusive and exclusive time of each call path, in preorder
 * @property {number[]} paths their numbers, for the search route
 *
 * @typedef {{name: string, number: number, row?: number}} Party a process, with its rank as `number` if it has one
 * @typedef {{sender: Party, receiver: Party, messages: number, size: number}} Pair
 *
 * @typedef {object} Matrix
 * @property {State} state
 * @property {number[]} senders the first and last position on the axis
 * @property {number[]} receivers
 * @property {number} step the processes along a cell's side
 * @property {Party[][]} down the first and last process of each cell along the axis
 * @property {Party[][]} across
 * @property {number[]} cells the line, column, messages and bytes of each
 * @property {Record<"size" | "messages", Pair[]>} pairs the heaviest by each measure
 *
 * @typedef {{text: string, row: number, function: number, time: number, share: number}} Cause
 * @typedef {{state: State, stretches: number[]}} CriticalPath the row, start and end of each stretch
 *
 * @typedef {object} Finding
 * @property {string} text
 * @property {string} [advice]
 * @property {string} state
 * @property {number} function
 * @property {number} share
 * @property {number} time
 * @property {number} count
 * @property {{time: number, count: number}} [window] absent if only the whole run's sums are known
 * @property {Cause[]} causes
 * @property {Stretch} worst
 * @property {number} late_row which the worst wait was for
 *
 * @typedef {object} Device Its shares are of the whole run.
 * @property {string} text
 * @property {number} row
 * @property {number} kernels
 * @property {number} communication
 * @property {number} copies
 * @property {number} idle
 *
 * @typedef {object} Findings
 * @property {State} state
 * @property {string | null} error
 * @property {string | null} none
 * @property {string | null} verdict
 * @property {string[]} notes
 * @property {Window & {name: string}} measured the window of the efficiencies and the losses
 * @property {Record<string, number>} lost shares of the time
 * @property {string[]} proportions what the findings' shares would hide
 * @property {Cause[]} root_causes
 * @property {Record<"parallel" | "load_balance" | "communication" | "devices", number | null>} efficiency
 * @property {Device[]} devices
 * @property {Finding[]} findings
 *
 * @typedef {{number: number, start: number, end: number, cause?: string | null}} Step Only an outlier has `cause`.
 *
 * @typedef {object} Steps
 * @property {State} state
 * @property {number} count
 * @property {number} median
 * @property {number[]} steps a number, a start and an end for each
 * @property {Step[]} outliers
 *
 * @typedef {object} Answers each route's answer
 * @property {Info} info
 * @property {Rows} rows
 * @property {Timeline} timeline
 * @property {Overview} overview
 * @property {Stack} call
 * @property {Search} search
 * @property {Marks} marks
 * @property {Messages} messages
 * @property {Messages} launches
 * @property {Counters} counters
 * @property {Profile} profile
 * @property {Matrix} matrix
 * @property {Findings} findings
 * @property {CriticalPath} critical
 * @property {Steps} steps
 *
 * @typedef {Record<string, string | number | undefined>} Query
 */
export {};
