#include "base/text.h"
#include "command.h"

#define CONNECTION "server token-file ca-file db help"
#define WINDOW	   "from to kind match service "
#define CODE	   "code interpreter own-code library-code "
#define FRAMES	   "focus ignore hide " CODE
#define PICTURE	   "output format value invert fold-recursion title max-nodes "

const struct command commands[] = {
	{ "attention", command_attention, "", .flags = "from to match service json " CONNECTION,
	  .summary = "Say what to look at first: deaths, regressions, leaks, slow peers and stalls",
	  .examples = "smolder attention\n"
		      "smolder attention --service api --from 24h\n" },
	{ "status", command_status, "", .flags = "json " CONNECTION,
	  .summary = "Show settings, overhead, losses and stack quality",
	  .examples = "smolder status\n"
		      "smolder status --json | jq .rollups_pending\n" },
	{ "hosts", command_hosts, "", .flags = "json server token-file ca-file help",
	  .summary = "List a fleet's hosts, and when each was last heard from",
	  .description = "It asks a daemon that runs with --fleet.",
	  .examples = "smolder hosts --server http://profiles:7451\n" },
	{ "kinds", command_kinds, "", .flags = "from to match service json " CONNECTION,
	  .summary = "List what has been measured in a window: CPU time, waiting, memory",
	  .examples = "smolder kinds --from 24h --service api\n" },
	{ "labels", command_labels, "[NAME]", 0, 1, .flags = WINDOW "json " CONNECTION,
	  .summary = "List what can be selected in a window",
	  .description = "With a NAME, it lists each of that label's values, with its time.",
	  .examples = "smolder labels\n"
		      "smolder labels thread --service api --from 2h\n" },
	{ "top", command_top, "[FILE]", 0, 1,
	  .flags = WINDOW "idle " FRAMES "group-by limit sort sample-type json " CONNECTION,
	  .summary = "List the costliest functions, and the path to the hot spot",
	  .description = "Self is the time in a function's own code; total adds what it calls.\n"
			 "With a FILE, it reads that profile instead of the store.",
	  .examples =
		  "smolder top --service api --from 1h\n"
		  "smolder top --kind wall --from 2026-03-01T03:05:00Z --to 2026-03-01T03:15:00Z\n"
		  "smolder top cpu.pprof\n" },
	{ "waiting", command_waiting, "", 0, 0,
	  .flags = "from to match service focus ignore hide own-code library-code limit "
		   "json " CONNECTION,
	  .summary = "Say what a service mainly waits for, and list the peers that it calls",
	  .examples = "smolder waiting --service checkout --from 1h\n" },
	{ "function", command_function, "NAME [FILE]", 1, 2,
	  .flags = WINDOW "idle " FRAMES "sample-type json " CONNECTION,
	  .summary = "Show one function's callers, callees and lines",
	  .examples = "smolder function malloc --service api\n" },
	{ "source", command_source, "FUNCTION [FILE]", 1, 2,
	  .flags = "root " WINDOW "idle " FRAMES "sample-type json " CONNECTION,
	  .summary = "Show a function's source, with the time on each line",
	  .description = "It reads your checkout, at the release's tag or commit if git has that.\n"
			 "With a FILE, it reads that profile instead of the store.",
	  .examples = "smolder source render --service orders\n"
		      "smolder source main.parse cpu.pprof --root ~/src/shop\n" },
	{ "holders", command_holders, "",
	  .flags = "from to match service own-code library-code limit json " CONNECTION,
	  .summary = "List the code that held the locks which threads waited for",
	  .description = "--service names the service that waited. The holder may be in another.",
	  .examples = "smolder holders --service api --from 1h\n" },
	{ "series", command_series, "", 0, 0,
	  .flags = WINDOW "idle " FRAMES "group-by name step limit json " CONNECTION,
	  .summary = "Show a window step by step",
	  .description = "With --name, it is the history of one function.",
	  .examples = "smolder series --from 24h --group-by service\n"
		      "smolder series --from 7d --name parse_json\n" },
	{ "flame", command_flame, "[FILE]", 0, 1,
	  .flags = WINDOW "idle " FRAMES "group-by " PICTURE "sample-type " CONNECTION,
	  .summary = "Write a flame graph, or the profile in any format",
	  .description = "With a FILE, it reads that profile instead of the store.",
	  .examples = "smolder flame --service api -o api.html\n"
		      "smolder flame --kind wall --group-by thread,wait -o wall.svg\n"
		      "smolder flame --from 1h --format folded | grep malloc\n" },
	{ "stalls", command_stalls, "",
	  .flags = "from to match service min-duration limit code own-code library-code "
		   "json " CONNECTION,
	  .summary = "List the longest waits and busy stretches, with their repeats and stacks",
	  .description =
		  "A stall is one wait of 50 ms or more that is neither idle nor a sleep, or an "
		  "event loop\nor a worker that ran far longer than usual before going idle.",
	  .examples = "smolder stalls --service api\n"
		      "smolder stalls --from 7d --min-duration 1s\n" },
	{ "memory", command_memory, "",
	  .flags = "from to match service group-by limit own-code library-code json " CONNECTION,
	  .summary = "Show each service's resident memory, its limit, and what keeps growing",
	  .description = "With --service, it lists that service's processes.",
	  .examples = "smolder memory --from 24h\n"
		      "smolder memory --service api --group-by release\n" },
	{ "events", command_events, "",
	  .flags = "from to match service event limit " CODE "json " CONNECTION,
	  .summary = "List crashes and OOM kills, with their causes and stacks",
	  .examples = "smolder events --from 24h\n"
		      "smolder events --service api --event oom_kill --from 7d\n" },
	{ "heatmap", command_heatmap, "",
	  .flags = WINDOW "idle focus ignore rows output format title " CONNECTION,
	  .summary = "Draw each second of a window as a column, to show pauses and bursts",
	  .description = "It writes heatmap.svg, unless -o names another .svg or a .json file.",
	  .examples = "smolder heatmap --service api --from 5m\n"
		      "smolder heatmap --kind offcpu --match '{wait=\"lock\"}' -o locks.svg\n" },
	{ "chart", command_chart, "",
	  .flags = "from:chart to match service pid:chart " CODE "output format title " CONNECTION,
	  .summary = "Write a past minute as a flame chart by thread, with no capture",
	  .description =
		  "It has only the always-on samples, so what is shorter than their period may "
		  "be missing.\nIt writes chart.html by default.",
	  .examples = "smolder chart --service api\n"
		      "smolder chart --pid 4242 --from 2026-03-01T03:05:00Z -o stall.html\n" },
	{ "diff", command_diff, "[BASE_FILE TARGET_FILE]", 0, 2,
	  .flags = "base target base-from base-to around base-release target-release warmup " WINDOW
		   "idle " FRAMES
		   "base-work target-work equal-work frequency sample-type fail-over view output "
		   "format markdown json " CONNECTION,
	  .summary = "Compare two selections, two releases or two files",
	  .description =
		  "With --service alone, it compares that service's last two releases.\n"
		  "-o writes the differential graph (.svg), the report (.md), or data (.json, "
		  ".folded).",
	  .examples =
		  "smolder diff --service api\n"
		  "smolder diff --service api --base-release 1.2 --warmup 5m\n"
		  "smolder diff --base '{release=\"1.4\"}' --target '{release=\"1.5\"}' --from 6h\n"
		  "smolder diff --from 1h --base-from 25h --base-to 24h -o diff.svg\n"
		  "smolder diff main.html branch.html --fail-over 5% -o report.md\n" },
	{ "releases", command_releases, "[SERVICE]", 0, 1,
	  .flags = "from to service json " CONNECTION,
	  .summary = "List releases, each with its verdict against the one before",
	  .examples = "smolder releases api\n" },
	{ "release", command_release, "SERVICE VERSION", 2, 2, .flags = "json " CONNECTION,
	  .summary = "Announce a release",
	  .description = "It names the service's processes that start from now on.",
	  .examples = "smolder release api 1.5.0 && systemctl restart api\n" },
	{ "record", command_record, "-- COMMAND...", 1, SIZE_MAX, .runs_program = true,
	  .flags = "kind frequency idle " FRAMES "group-by " PICTURE "help",
	  .summary = "Profile one command and its children, with no daemon",
	  .description = "It needs root, and exits as the command did. By default it takes 999 "
			 "samples a second,\nand writes smolder.html.",
	  .examples = "sudo smolder record -- make -j4\n"
		      "sudo smolder record --kind wall -o startup.svg -- ./server --check\n" },
	{ "capture", command_capture, "", 0, 0,
	  .flags = "pid seconds frequency output format server token-file ca-file help",
	  .summary = "Record processes in time order, for a flame chart",
	  .examples = "smolder capture --pid 4242 --seconds 10 -o chart.html\n" },
	{ "captures", command_captures, "[ID]", 0, 1,
	  .flags = "output format " CODE "json " CONNECTION,
	  .summary = "List the stored captures, or write one out",
	  .examples = "smolder captures\n"
		      "smolder captures 3 -o chart.speedscope.json\n" },
	{ "import", command_import, "FILE...", 1, SIZE_MAX,
	  .flags = "key time duration labels label service:import kind:import unit frequency "
		   "inverted "
		   "sample-type json " CONNECTION,
	  .summary = "Load profiles into the store",
	  .description =
		  "Each file is stored whole or not at all. Bare numbers are taken for samples at "
		  "--frequency (99).",
	  .examples = "smolder import --service api --label release=1.5 cpu.pprof\n"
		      "perf script | smolder import --time now-1h -\n" },
	{ "imports", command_imports, "",
	  .flags = "from:imports to:imports match service limit delete json " CONNECTION,
	  .summary = "List the imports in the store, or delete one",
	  .description = "A deleted import leaves every query, and a fleet too.",
	  .examples = "smolder imports --service api\n"
		      "smolder imports --delete 1767225600123456\n" },
	{ "convert", command_convert, "FILE", 1, 1,
	  .flags = "to:format output value title max-nodes sample-type help",
	  .summary = "Convert a profile between formats, with no daemon",
	  .description = "It writes to standard output, and weights keep the file's own unit.",
	  .examples = "smolder convert cpu.pprof --to folded\n"
		      "perf script | smolder convert - -o flame.svg\n" },
	{ "backup", command_backup, "FILE", 1, 1, .flags = CONNECTION,
	  .summary = "Copy the store, even while the daemon runs",
	  .description = "Run it on the daemon's host, as a user who can read the store.",
	  .examples = "sudo smolder backup /var/backups/smolder.db\n" },
	{ "completion", command_completion, "bash|zsh", 1, 1, .flags = "help",
	  .summary = "Print a script for shell completion",
	  .examples = "source <(smolder completion bash)\n" },
	{ "help", command_help, "[COMMAND]", 0, 1, .flags = "help",
	  .summary = "Show a command's flags and examples", .examples = "smolder help diff\n" },
	{},
};

int command_find(const char *name, const struct command **ret, struct error *err)
{
	struct suggestion suggestion = { .typed = name };

	for (const struct command *command = commands; command->name; command++) {
		if (text_equal(command->name, name)) {
			*ret = command;
			return 0;
		}
		suggestion_offer(&suggestion, command->name);
	}
	error_fill(err, -EINVAL, "there is no command '%.80s'", name);
	if (suggestion.best)
		return error_hint(err, "did you mean '%s'?", suggestion.best);
	return error_hint(err, "'smolder help' lists the commands");
}
