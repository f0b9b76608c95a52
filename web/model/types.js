// The API's replies, as far as the page reads them. Instants are Unix seconds.

/** @typedef {"user" | "kernel" | "inlined" | "jit" | "label"} FrameKind */
/** @typedef {{name: string, kind: FrameKind, module?: string, file?: string, line?: number}} Frame */
/** @typedef {{from: number, to: number}} Span */
/** @typedef {Record<string, string>} Labels */

/**
 * @typedef {object} Coverage
 * @property {number} requested_from
 * @property {number} requested_to
 * @property {number} covered_seconds
 * @property {Span[]} gaps
 * @property {Record<string, number>} lost
 * @property {boolean} thinned
 * @property {string[]} [folded]
 * @property {number | null} oldest
 * @property {number | null} newest
 */

/**
 * @typedef {object} Header
 * @property {string} unit
 * @property {number} total
 * @property {number} samples
 * @property {string} [kind]
 * @property {number} [now]
 * @property {number | null} [from]
 * @property {number | null} [to]
 * @property {Coverage} [coverage]
 * @property {number} [idle_hidden]
 */

/** @typedef {Record<"parent" | "frame" | "self" | "total" | "samples" | "self_samples", number[]>} Nodes */
/** @typedef {Header & {frames: Frame[], nodes: Nodes, pruned: boolean}} ProfileReply */
/** @typedef {{total: number, matched: number, matched_in_path?: number, path_total: number}} SearchReply */

/** @typedef {Record<"self" | "total" | "self_samples" | "total_samples", number>} Costs */
/** @typedef {Frame & Costs & {self_margin?: number, total_margin?: number}} FunctionRow */

/**
 * @typedef {object} HotSpot
 * @property {string} function
 * @property {FrameKind} kind
 * @property {number} self
 * @property {number} share
 * @property {number} samples
 * @property {string[]} path
 * @property {"plateau" | "spread" | "recursion" | "waiting" | "flat"} shape
 * @property {boolean} too_few_samples
 * @property {string} summary
 */

/** @typedef {Header & {functions: FunctionRow[], function_count: number, hot_spot: HotSpot | null}} TopReply */
/** @typedef {Frame & {total: number}} Neighbour */
/** @typedef {Header & {function: FunctionRow | null, callers: Neighbour[], callees: Neighbour[]}} FunctionReply */

/** @typedef {{labels: Labels, name: string, total: number, values: (number | null)[]}} Series */
/** @typedef {Header & {step: number, times: number[], covered: number[], series: Series[]}} SeriesReply */
/** @typedef {Header & {values: string[], totals: number[]}} ValuesReply */

/**
 * @typedef {object} Release
 * @property {string} service
 * @property {string} release
 * @property {number | null} first_seen
 * @property {number | null} last_seen
 * @property {boolean} announced
 * @property {{base: string, findings: Finding[]} | null} verdict
 */

/**
 * @typedef {object} Host
 * @property {string} host
 * @property {string} store
 * @property {string} version
 * @property {number} last_heard
 * @property {boolean} silent
 * @property {number} behind
 */

/** @typedef {{now: number, hosts: Host[]}} HostsReply */

/**
 * @typedef {object} Finding
 * @property {string} function
 * @property {"regressed" | "improved"} direction
 * @property {number | null} change
 * @property {number | null} low
 * @property {number | null} high
 * @property {"self" | "subtree"} scope
 * @property {"changed" | "new" | "vanished"} status
 * @property {number | null} base_cores
 * @property {number | null} target_cores
 * @property {number | null} cost_cores
 * @property {string[]} path
 */

/**
 * @typedef {Record<"parent" | "frame" | "base" | "target" | "base_self" | "target_self" | "significant" | "shift", number[]>
 *   & {change: (number | null)[]}} DiffNodes
 */

/**
 * @typedef {object} DiffReply
 * @property {"changed" | "unchanged" | "inconclusive"} verdict
 * @property {string} summary
 * @property {string[]} warnings
 * @property {number | null} load_ratio
 * @property {number | null} detectable
 * @property {Finding[]} findings
 * @property {Finding[]} shifts
 * @property {Header & {cores: number | null, work: number | null}} base
 * @property {Header & {cores: number | null, work: number | null}} target
 * @property {{view: string, frames: Frame[], nodes: DiffNodes, pruned: boolean}} graph
 */

/**
 * Offsets and durations are in nanoseconds.
 * @typedef {{pid: number, tid: number, process: string, name: string}
 *   & Record<"offset" | "duration" | "node" | "wait", number[]>} CaptureThread
 */

/**
 * @typedef {object} Capture
 * @property {number | null} start
 * @property {number} length In nanoseconds.
 * @property {number} frequency
 * @property {number} lost
 * @property {Frame[]} frames
 * @property {{parent: number[], frame: number[]}} nodes
 * @property {string[]} waits
 * @property {CaptureThread[]} threads
 */

/**
 * @typedef {object} CaptureEntry
 * @property {number} id
 * @property {"recording" | "done" | "failed"} state
 * @property {number | null} start
 * @property {number} seconds
 * @property {number} samples
 * @property {Labels} labels
 * @property {string} [error]
 */

/**
 * @typedef {object} ImportReply
 * @property {string} format
 * @property {string} kind
 * @property {number} time
 * @property {number} total
 * @property {number} stacks
 * @property {string[]} warnings
 * @property {number | null} capture
 */

/**
 * @typedef {object} Executable
 * @property {string} name
 * @property {string} path
 * @property {number} samples
 * @property {number} whole
 * @property {number} named
 * @property {{cause: string, share: number, remedy: string}[]} problems
 * @property {{name: string, supported: boolean, note: string}} [runtime]
 */

/**
 * @typedef {object} Status
 * @property {string} version
 * @property {number} now
 * @property {number} started
 * @property {boolean} collecting
 * @property {number | null} last_bucket_end
 * @property {number} rollups_pending
 * @property {{frequency: number, bucket: number, retention: number, max_size: number,
 *   offcpu: boolean, scope: string[], labels: Labels}} settings
 * @property {{bytes: number, oldest: number | null, newest: number | null, error: string | null} | null} store
 * @property {{cpu_cores: number, memory_bytes: number}} overhead
 * @property {string[]} warnings
 * @property {{cpus: number, kernel: string, ticks: number, lost: Record<string, number>} | null} [sampling]
 * @property {{hook: string, threshold: number} | null} [offcpu]
 * @property {{table_bytes: number, table_budget: number} | null} [unwinding]
 * @property {{bytes: number, budget: number} | null} [symbols]
 * @property {Executable[]} [executables]
 * @property {{url: string, behind: number, lag: number, last_success: number | null, bytes: number} | null} [shipping]
 * @property {{url: string, database: string} | null} [fleet]
 */

export {};
