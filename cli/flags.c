#include "base/text.h"
#include "command.h"

static const struct flag flags[] = {
	{ "help", NULL, .help = "Show this help", .letter = 'h' },
	{ "version", NULL, .help = "Show the version", .letter = 'V' },

	{ "server", "URL", .help = "The daemon (default: $SMOLDER_SERVER, else 127.0.0.1:7451)" },
	{ "token-file", "FILE", .help = "Read the token from here (default: $SMOLDER_TOKEN)" },
	{ "ca-file", "FILE", .help = "Trust this certificate for HTTPS" },
	{ "db", "FILE", .help = "Open this store, and ask no daemon" },
	{ "json", NULL, .help = "Print JSON instead of a table" },
	{ "output", "FILE",
	  .help = "Write here, in the format that its ending names; - is standard output",
	  .letter = 'o' },
	{ "format", "FORMAT", .help = "The format, whatever the file's ending", .letter = 'f' },

	{ "kind", "KIND",
	  .help = "cpu (default), offcpu, wall for both, or one that 'smolder kinds' lists",
	  "cpu offcpu wall", .forwarded = true },
	{ "from", "TIME",
	  .help = "The window's start: 2h, now-2h, RFC 3339 or Unix time (default: 15m)",
	  .forwarded = true },
	{ "to", "TIME", .help = "The window's end (default: now)", .forwarded = true },
	{ "match", "SELECTOR", .help = "Only these labels, such as '{thread=~\"worker.*\"}'",
	  .letter = 'm', .repeats = true },
	{ "service", "NAME", .help = "Only this service", .letter = 's' },
	{ "idle", NULL, .help = "Include the time of idle threads" },
	{ "focus", "REGEX", .help = "Only stacks with a frame that matches", .forwarded = true },
	{ "ignore", "REGEX", .help = "No stacks with a frame that matches", .forwarded = true },
	{ "hide", "REGEX", .help = "Leave out frames that match, and keep their stacks",
	  .forwarded = true },
	{ "code", "CODE",
	  .help = "all (default), or own to end each stack at the service's own code", "all own",
	  .forwarded = true },
	{ "interpreter", NULL, .help = "Include the native frames beneath Python, Node and Java" },
	{ "own-code", "REGEX", .help = "Take functions, files or modules that match for own code",
	  .forwarded = true },
	{ "library-code", "REGEX", .help = "Take those that match for a library's",
	  .forwarded = true },
	{ "root", "DIR", .help = "The checkout to read source from (default: the current folder)" },
	{ "group-by", "LABELS", .help = "Split by these labels, separated by commas", .letter = 'g',
	  .forwarded = true },

	{ "value", "UNIT", .help = "What folded text counts: us, ns, samples or events",
	  "us ns samples events", .forwarded = true },
	{ "invert", NULL, .help = "Start from the leaves", .forwarded = true },
	{ "fold-recursion", NULL, .help = "Show a run of recursive calls as one",
	  .forwarded = true },
	{ "title", "TEXT", .help = "The picture's title", .forwarded = true },
	{ "max-nodes", "N", .help = "Prune pictures and JSON to this many frames",
	  .forwarded = true },
	{ "limit", "N", .help = "Show at most this many", .letter = 'n', .forwarded = true },
	{ "sort", "COLUMN", .help = "self (default) or total", "self total", .forwarded = true },
	{ "name", "FUNCTION", .help = "Only the stacks that hold this function",
	  .forwarded = true },
	{ "step", "DURATION", .help = "The length of each step", .forwarded = true },

	{ "rows", "N", .help = "Cells in each second: 10, 20, 50 or 100", "10 20 50 100",
	  .forwarded = true },
	{ "event", "TYPE", .help = "Only crash or oom_kill", "crash oom_kill", .forwarded = true },
	{ "min-duration", "DURATION", .help = "Only stalls of at least this length",
	  .forwarded = true },
	{ "from", "TIME", .help = "The minute's start (default: the newest minute)",
	  .key = "from:chart", .forwarded = true },
	{ "pid", "PID", .help = "Only this process", .key = "pid:chart", .letter = 'p' },

	{ "base", "SELECTOR", .help = "The side to compare against", .forwarded = true },
	{ "target", "SELECTOR", .help = "The side to judge", .forwarded = true },
	{ "base-from", "TIME", .help = "The start of the base's own window", .forwarded = true },
	{ "base-to", "TIME", .help = "The end of the base's own window", .forwarded = true },
	{ "around", "DURATION",
	  .help = "Compare the window with this much time before and after it", .forwarded = true },
	{ "base-release", "VERSION",
	  .help = "The service's release to compare against (default: the one before)",
	  .forwarded = true },
	{ "target-release", "VERSION", .help = "The service's release to judge (default: its last)",
	  .forwarded = true },
	{ "warmup", "DURATION", .help = "Leave out this much of each release's start",
	  .forwarded = true },
	{ "base-work", "N", .help = "How many requests the base served", .forwarded = true },
	{ "target-work", "N", .help = "How many requests the target served", .forwarded = true },
	{ "equal-work", NULL, .help = "Both sides did the same work" },
	{ "view", "VIEW", .help = "Scale the graph by: absolute, share, request or load",
	  "absolute share request load", .forwarded = true },
	{ "fail-over", "PERCENT",
	  .help = "Exit 3 on a regression over this, or 4 if that is unclear" },
	{ "markdown", NULL, .help = "Print a Markdown report" },

	{ "frequency", "HZ", .help = "Samples a second", .letter = 'F' },
	{ "pid", "PID", .help = "A process to record; repeatable", .letter = 'p', .forwarded = true,
	  .repeats = true },
	{ "seconds", "N", .help = "How long to record, up to 60 (default: 10)", .forwarded = true },
	{ "time", "TIME", .help = "When it was taken (default: the file's own time, else now)",
	  .forwarded = true },
	{ "duration", "DURATION", .help = "How long it ran for (default: the file's own, else 10s)",
	  .forwarded = true },
	{ "labels", "SELECTOR",
	  .help = "Labels for it, such as '{service=\"api\",release=\"2\"}'" },
	{ "label", "KEY=VALUE", .help = "One label for it; repeatable", .letter = 'l',
	  .repeats = true },
	{ "service", "NAME", .help = "The service that it is of", .key = "service:import",
	  .letter = 's' },
	{ "kind", "KIND", .help = "What it measures (default: the file's own, else cpu)",
	  "cpu offcpu wall", .key = "kind:import", .forwarded = true },
	{ "unit", "UNIT", .help = "What bare numbers are: samples (default), us, ns, bytes...",
	  "samples ns us ms s bytes count", .forwarded = true },
	{ "inverted", "YES|NO", .help = "Whether folded stacks start from their leaves", "yes no",
	  .forwarded = true },
	{ "key", "TEXT", .help = "Tells this import from an earlier one of the same file" },
	{ "from", "TIME", .help = "Only those of this time or later", .key = "from:imports",
	  .forwarded = true },
	{ "to", "TIME", .help = "Only those of before this time", .key = "to:imports",
	  .forwarded = true },
	{ "delete", "ID", .help = "Delete this import; repeatable", .repeats = true },
	{ "to", "FORMAT", .help = "The format to write", .key = "to:format" },
	{ "sample-type", "NAME",
	  .help = "The pprof or JFR sample type, perf event or bpftrace map to read" },
};

const struct flag *flag_find(const char *key, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		const char *known = flags[i].key ?: flags[i].name;

		if (strncmp(known, key, length) == 0 && !known[length])
			return &flags[i];
	}
	return NULL;
}

const char *flag_value(const struct invocation *invocation, const char *name)
{
	const char *value = NULL;

	vec_for_each(given, &invocation->flags)
		if (text_equal(given->flag->name, name))
			value = given->value;
	return value;
}

const struct flag *command_next_flag(const char **rest)
{
	const char *name = *rest + strspn(*rest, " ");
	size_t length = strcspn(name, " ");

	*rest = name + length;
	return length ? flag_find(name, length) : NULL;
}
