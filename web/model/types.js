// The API's replies, as far as the page reads them. Instants are Unix seconds.

/** @typedef {"user" | "kernel" | "inlined" | "jit" | "label"} FrameKind */
/** @typedef {"own" | "library" | "runtime" | "kernel"} Owner */

/**
 * @typedef {object} Frame
 * @property {string} name As it is shown, which tells it from its namesakes.
 * @property {string} [plain] The name before it was lengthened for that.
 * @property {FrameKind} kind
 * @property {string} [module]
 * @property {string} [file]
 * @property {number} [line]
 * @property {Owner} [code] Whose it is; a label has none.
 * @property {string} [layer] In captures and exports: a finer `code`, as layers.js lists them.
 * @property {string} [call] Also there: its name as a caller writes it.
 * @property {number} [at] Also there: the line that was running.
 * @property {string} [path] With that: the end of `file` that a checkout shares, unless it is all.
 */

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
 * @property {boolean} fine
 * @property {string | null} [blur] Why so short a window's figures may be far off.
 * @property {string[]} [folded_in_use] The query's labels of which some values are no longer told apart.
 * @property {number | null} [evicted_until]
 * @property {number} [paused_seconds]
 * @property {number} [wrong_clocks]
 * @property {number | null} oldest
 * @property {number | null} newest
 */

/**
 * @typedef {object} Header
 * @property {string} unit
 * @property {number} total
 * @property {number} samples
 * @property {string} [kind]
 * @property {string} [title]
 * @property {"sum" | "mean"} [aggregation]
 * @property {boolean} [waits]
 * @property {string | null} [rate] What one second of it in each second is called, such as "cores".
 * @property {number} [now]
 * @property {number | null} [from]
 * @property {number | null} [to]
 * @property {Coverage} [coverage]
 * @property {number} [idle_hidden]
 * @property {string} [event] What one of the kind's events is called, such as "call".
 * @property {number | null} [events]
 * @property {boolean} [interpreted]
 */

/** @typedef {Header & {kinds: {name: string, title: string, total: number, unit: string}[]}} KindsReply */

/** @typedef {Record<"parent" | "frame" | "self" | "total" | "samples" | "self_samples", number[]>} Nodes */
/** @typedef {Header & {frames: Frame[], nodes: Nodes, pruned: boolean}} ProfileReply */
/** @typedef {{total: number, matched: number, matched_in_path?: number, matched_names?: string[], path_total: number}} SearchReply */

/** @typedef {Record<"self" | "total" | "self_samples" | "total_samples", number>} Costs */
/** @typedef {Frame & Costs & {self_margin?: number, total_margin?: number, total_events?: number}} FunctionRow */

/**
 * @typedef {object} HotSpot
 * @property {string} function
 * @property {FrameKind} kind
 * @property {Owner} code
 * @property {string | null} file
 * @property {number | null} line
 * @property {string | null} callee
 * @property {string | null} wait
 * @property {number} self
 * @property {number} share
 * @property {number} samples
 * @property {number} callers
 * @property {string[]} path
 * @property {"plateau" | "spread" | "recursion" | "waiting" | "flat"} shape
 * @property {boolean} too_few_samples
 * @property {string} summary
 */

/** @typedef {Header & {functions: FunctionRow[], function_count: number}} TopReply */
/** @typedef {Frame & {total: number}} Neighbour */
/** @typedef {{file: string, path: string, line: number, self: number, total: number, url?: string}} Line */
/**
 * An export lists all of its releases, newest first, and does not say which a function has time in.
 * @typedef {{service: string, release: string, total?: number, lines?: boolean}} Build
 */
/** @typedef {Header & {function: FunctionRow | null, callers: Neighbour[], callees: Neighbour[], namesakes?: Neighbour[], lines?: Line[], lines_total?: number, releases?: Build[]}} FunctionReply */

/** @typedef {{labels: Labels, name: string, total: number, values: (number | null)[]}} Series */
/** @typedef {Header & {step: number, times: number[], covered: number[], series: Series[]}} SeriesReply */
/** @typedef {Header & {start: number, rows: number, columns: (number | null)[][]}} HeatmapReply */
/** @typedef {{start: number, duration: number, ongoing: boolean, cause: string, tid: number, labels: Labels, stack: string[]}} Stall */
/** @typedef {{summary: string, explanation: string, count: number, every: number | null, duration: number, times: number[][], longest: Stall}} StallGroup */
/** @typedef {{groups: StallGroup[], group_count: number, threshold: number, parked: number}} StallsReply */
/** @typedef {{time: number, event: string, sender: object | null, summary: string, count: number, labels: Labels, function: string | null, stack: string[], before: Span & {match: string}}} Death */
/** @typedef {{events: Death[], event_count: number}} EventsReply */
/** @typedef {{service: string, function: string | null, before: Span, after: Span}} HeapGrowth */
/** @typedef {{summary: string, service: string | null, ended: boolean, advice: string | null, heap: HeapGrowth | null}} Growth */
/** @typedef {Series & {last: number, last_seen: number, peak: number, limit: number | null, limits: (number | null)[], warming_up: boolean, growth: Growth | null}} Usage */
/** @typedef {Omit<SeriesReply, "series"> & {grouped_by: string, all: Usage, series: Usage[]}} MemoryReply */
/** @typedef {{verdict: string | null, summary: string | null, base: number | null, target: number | null, is_worse: boolean, service: string, advice: string | null, heap: HeapGrowth | null}} MemoryVerdict */
/** @typedef {Header & {values: string[], totals: number[]}} ValuesReply */

/**
 * @typedef {object} Release
 * @property {string} service
 * @property {string} release
 * @property {number | null} first_seen
 * @property {number | null} last_seen
 * @property {boolean} announced
 * @property {{base: string, findings: Finding[], memory?: MemoryVerdict | null} | null} verdict
 */

/**
 * @typedef {object} Host
 * @property {string} host
 * @property {string} store
 * @property {string} version
 * @property {number} last_heard
 * @property {boolean} silent
 * @property {number} clock_offset
 * @property {boolean} clock_wrong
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
 * @property {number} base
 * @property {number} target
 * @property {number | null} cost
 * @property {number | null} cost_cores
 * @property {"weight" | "calls" | "lock_time"} measure
 * @property {string | null} own_function
 * @property {string | null} file
 * @property {number | null} line
 * @property {string | null} peer
 * @property {number | null} base_per_request
 * @property {number | null} target_per_request
 * @property {string[]} path
 */

/**
 * @typedef {Record<"parent" | "frame" | "base" | "target" | "base_self" | "target_self" | "significant" | "shift", number[]>
 *   & Record<"change" | "finding", (number | null)[]>} DiffNodes
 */

/** @typedef {Header & {seconds: number | null, work: number | null}} Side */

/**
 * @typedef {object} DiffReply
 * @property {"changed" | "unchanged" | "inconclusive"} verdict
 * @property {MemoryVerdict | null} memory
 * @property {string} summary
 * @property {string[]} warnings
 * @property {number | null} load_ratio
 * @property {number | null} detectable
 * @property {number | null} total_change
 * @property {"counted" | "given" | null} requests
 * @property {Finding[]} findings
 * @property {Finding[]} shifts
 * @property {Side} base
 * @property {Side} target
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

/** @typedef {{id: number, time: number, duration: number, labels: Labels, capture: number | null}} StoredImport */
/** @typedef {StoredImport & {kind: string, unit: string, total: number, repeated: boolean, assumed_frequency: number | null, other_kinds?: string[], warnings: string[]}} ImportReply */

/**
 * @typedef {object} ImportsReply
 * @property {(StoredImport & {name: string | null, stored: number, kinds: {kind: string, unit: string, total: number}[]})[]} imports
 * @property {boolean} more
 */

/** @typedef {{cause: string, count: number, unit: string, meaning: string, remedy: string}} Loss */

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
 * @property {Loss[]} losses
 * @property {{cpus: number, kernel: string, ticks: number} | null} [sampling]
 * @property {{hook: string, threshold: number} | null} [offcpu]
 * @property {{table_bytes: number, table_budget: number} | null} [unwinding]
 * @property {{bytes: number, budget: number} | null} [symbols]
 * @property {Executable[]} [executables]
 * @property {{url: string, behind: number, lag: number, last_success: number | null, bytes: number, expiry_error: string | null} | null} [shipping]
 * @property {{url: string, database: string} | null} [fleet]
 * @property {{accepted: number, refused: number, services: {service: string, pushes: number, last: number, kinds: string[]}[]}} [pushes]
 * @property {{service: string, url: string, successes: number, failures: number, last: number | null, error: string | null}[]} [scrapes]
 */

export {};
