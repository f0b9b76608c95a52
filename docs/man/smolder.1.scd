smolder(1) "Smolder" "Smolder Manual"

# NAME

smolder - show where a Linux host's time went

# SYNOPSIS

*smolder* _command_ [_flag_...] [_argument_...]

# DESCRIPTION

*smolder* asks *smolderd*(8) for the stacks that it has sampled, and prints
tables, draws flame graphs and compares releases. It also opens a store by
itself, reads other profilers' files, and records single commands.

*smolder help* _command_ lists the flags that a command takes. A _file_ of *-*
is standard input or output.

# COMMANDS

*attention*
	What to look at first: deaths, regressions, leaks, long waits and stalls.
	Each comes with the command that shows more.

*status*
	Settings, overhead, losses, the store's size, and stack quality by
	executable, with remedies.

*kinds*
	What has been measured in a window: CPU time, waiting, and the kinds that
	were imported. Choose one with *--kind*.

*labels* [_name_]
	The labels in a window, or one label's values with their time.

*top* [_file_]
	The costliest functions, then the hot spot and the path to it. With
	*--kind await*, *--code* is *own* unless it is given.

*waiting*
	What a service mainly waits for, in a sentence, and the peers that it calls.
	*top* begins with that sentence for wall and off-CPU time.

*function* _name_ [_file_]
	One function's callers, callees and lines.

*source* _function_ [_file_]
	Its source, with the time on each line. It reads the checkout in the
	current folder or in *--root* _dir_, at the release's tag or commit if
	git has that.

*holders*
	The code that held the locks which the selected threads waited for, and how
	long they waited. *top* lists the first few under a table of waits.

*series*
	Time over a window, step by step. With *--name* _function_, its history.

*flame* [_file_] *-o* _file_
	A flame graph, or the profile in any other format.

*stalls*
	The longest waits and busy stretches, with repeats in groups, and the cause
	and stack of the worst. *--min-duration* _duration_ leaves out shorter ones.

*memory*
	Each service's resident memory and limit, and what keeps growing. With
	*--service*, that service's processes.

*events*
	Crashes and OOM kills, newest first, with their causes and stacks.
	*--event* _type_ chooses *crash* or *oom_kill*.

*heatmap*
	Each second of a window as a column, in _heatmap.svg_. *--rows* _n_ sets the
	cells in a second.

*chart*
	A past minute as a flame chart by thread, in _chart.html_, from the always-on
	samples. Choose a process with *--pid*, and the minute with *--from*.

*diff* [_base-file_ _target-file_]
	Compares two files; two selections (*--base* and *--target*); two windows
	(*--base-from* and *--base-to* against *--from* and *--to*); or, with
	*--service* alone, a service's last two releases.

*hosts*
	A fleet's hosts, and when each was last heard from.

*releases* [_service_]
	Releases, oldest first, each with its verdict against the one before.

*release* _service_ _version_
	Names the service's processes that start from now on.

*record* [*-o* _file_] *--* _command_...
	Profiles one command and its children with a daemon of its own, and
	writes _smolder.html_ by default. It needs root.

*capture* *--pid* _pid_ *--seconds* _n_ *-o* _file_
	Has the daemon record processes in time order, for a flame chart.

*captures* [_id_]
	Lists the stored captures, or writes one out.

*import* _file_...
	Loads profiles into the store, each whole or not at all.

*imports* [*--delete* _id_]
	Lists the imports in the store, or deletes one.

*convert* _file_ *--to* _format_
	Converts between formats, with no daemon. Weights keep the file's unit.

*backup* _file_
	Copies the store, even while the daemon runs.

*completion* *bash*|*zsh*
	Prints a script for shell completion.

*help* [_command_]
	Shows the commands, or one command's flags and examples.

# FLAGS

## Where to ask

*--server* _url_
	The daemon. The default is *SMOLDER_SERVER*, else _http://127.0.0.1:7451_.

*--token-file* _file_
	Holds the token. The default is *SMOLDER_TOKEN*.

*--ca-file* _file_
	A certificate to trust for HTTPS.

*--db* _file_
	Opens this store, and asks no daemon. Reading works beside a daemon;
	writing, only where no daemon holds the store.

## What to select

*--from* _time_, *--to* _time_
	The window: *now*, *now-2h*, *2h*, RFC 3339, or Unix seconds or
	milliseconds. The default is the last 15 minutes.

*--kind* *cpu*|*offcpu*|*wall*
	Running, waiting, or both. The default is *cpu*.

*-m*, *--match* _selector_
	A Prometheus selector, such as *{service="api",thread=~"worker.\*"}*.

*-s*, *--service* _name_
	Short for a selector on that service.

*--idle*
	Includes idle threads' waiting, which tables and pictures leave out.

*--focus* _regex_, *--ignore* _regex_, *--hide* _regex_
	Keep only stacks with a matching frame; drop such stacks; drop only the
	frames.

*--code* *all*|*own*
	*own* ends each stack at the service's own code, which then has the time
	of the libraries, the runtime and the kernel beneath it.

*--interpreter*
	Includes the native frames beneath Python, Node and Java, which tables,
	comparisons and SVG pictures leave out.

*--own-code* _regex_, *--library-code* _regex_
	Takes functions whose name, file or module matches for the service's own,
	or for a library's.

*-g*, *--group-by* _labels_
	Makes these labels' values the root frames.

*--sample-type* _name_
	Reads this pprof or JFR sample type, perf event or bpftrace map of a file, not
	its default.

*--unit* _unit_, *--inverted* _yes_|_no_
	For *import* of a file that does not say so itself: what its numbers are
	(*samples*, *us*, *bytes* and so on), and whether its stacks start from
	their leaves.

## What to write

*--json*
	Prints the API's reply instead of a table.

*-o*, *--output* _file_
	The ending picks the format.

*-f*, *--format* _format_
	One of *json*, *folded*, *svg*, *html*, *pprof*, *speedscope*,
	*cpuprofile* and *grafana*. For *convert* the flag is *--to*.

*--value* *us*|*ns*|*samples*
	What folded text counts.

*--invert*, *--fold-recursion*, *--title* _text_, *--max-nodes* _n_
	Start from the leaves; show recursion as one frame; set a picture's
	title; prune pictures and JSON to this many frames.

*-n*, *--limit* _n_, *--sort* *self*|*total*, *--step* _duration_
	The length and order of a table, and the step of a series.

## Comparing

*--base* _selector_, *--target* _selector_
	The two sides, added to *--match*.

*--around* _duration_
	Compares the window with this much time before and after it.

*--base-from* _time_, *--base-to* _time_
	The base's own window.

*--base-release* _version_, *--target-release* _version_
	With *--service*, the releases to compare in place of its last two.

*--warmup* _duration_
	With *--service*, how much of each release's start to leave out.

*--base-work* _n_, *--target-work* _n_, *--equal-work*
	The requests that each side served, or that they served as many. These
	tell a slowdown of everything from more traffic.

*--view* *absolute*|*share*|*request*|*load*
	How the differential graph scales its sides.

*--fail-over* _percent_
	Makes the command a gate, as in *--fail-over 5%*.

*--markdown*
	Prints a report for a pull request.

## Recording and importing

*-F*, *--frequency* _hz_
	Samples a second. For a file of plain counts, the rate it was taken at.

*-p*, *--pid* _pid_, *--seconds* _n_
	What to capture, and for how long.

*--time* _time_, *--duration* _duration_
	When an imported profile was taken, and for how long.

*--labels* _selector_, *-l*, *--label* _key_=_value_
	Labels for an imported profile.

*--key* _text_
	A file that has not changed is stored only once with the same flags, so a
	second try is safe. Give a new key to store it again.

*--delete* _id_
	For *imports*: the import to delete. It may be repeated.

## Other

*-h*, *--help*, *-V*, *--version*
	Show help, or the version.

# EXIT STATUS

*0*
	Done.

*1*
	Failed.

*2*
	Wrong usage.

*3*
	A regression is over the limit.

*4*
	There is too little data to say.

*record* exits as its command did; with 127 if that was not found, and 126 if
it could not be run.

# ENVIRONMENT

*SMOLDER_SERVER*, *SMOLDER_TOKEN*
	The daemon, and its token.

*NO_COLOR*
	Turns colour off, which is otherwise used on a terminal.

# EXAMPLES

What was slow at 03:10:

```
smolder top --kind wall --from 2026-03-01T03:05:00Z --to 2026-03-01T03:15:00Z
```

What the last release cost:

```
smolder diff --service api -o diff.svg
```

# SEE ALSO

*smolderd*(8)
