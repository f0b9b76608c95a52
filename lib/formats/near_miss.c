/* Files that people take for profiles that can be read, and how to turn each into one. */
#include "formats/reader.h"

#define HEAD_SIZE KIB(4)

#define BY_PPROF      "convert it with `go tool pprof -proto PROGRAM FILE >profile.pb.gz`"
#define BY_SPEEDSCOPE "open it with `npx speedscope FILE`, choose Export, and use that file"
#define BY_PERF	      "convert the recording with `perf script -i perf.data >profile.txt`"

enum place {
	AT_START,
	IN_HEAD,   /* of text */
	AS_MEMBER, /* of a JSON object; a sign may name several, with spaces between */
};

struct near_miss {
	enum place place;
	const char *sign;
	size_t sign_size;
	const char *what, *remedy;
};

#define SIGN(text) text, sizeof(text) - 1

static const struct near_miss near_misses[] = {
	{ IN_HEAD, SIGN("\r\nContent-Disposition: form-data;"), "wrapped in a web form",
	  "send the file itself as the body, as `curl --data-binary @FILE` does" },
	{ AT_START, SIGN("PERFILE2"), "a perf.data file", BY_PERF },
	{ AT_START, SIGN("2ELIFREP"), "a perf.data file", BY_PERF },
	{ AT_START, SIGN("Nettrace"), "a .NET trace",
	  "convert it with `dotnet-trace convert --format Speedscope FILE`" },
	{ AT_START, SIGN("\x28\xb5\x2f\xfd"), "compressed with zstd",
	  "unpack it with `zstd -dc FILE >profile`" },
	{ AT_START, SIGN("\3757zXZ\0"), "compressed with xz",
	  "unpack it with `xz -dc FILE >profile`" },
	{ IN_HEAD, SIGN("1AY&SY"), "compressed with bzip2",
	  "unpack it with `bzip2 -dc FILE >profile`" },
	{ AT_START, SIGN("\x04\x22\x4d\x18"), "compressed with LZ4",
	  "unpack it with `lz4 -dc FILE >profile`" },
	{ AT_START, SIGN("PK\x03\x04"), "a zip archive", "unpack it with `unzip FILE`" },
	{ AT_START, SIGN("7z\xbc\xaf"), "a 7-Zip archive", "unpack it with `7z x FILE`" },
	{ IN_HEAD, SIGN("\0ustar"), "a tar archive", "unpack it with `tar -xf FILE`" },
	{ AT_START, SIGN("SQLite format 3\0"), "an SQLite database",
	  "if it is a store, export from it with `smolder flame --db FILE -o profile.pb.gz`" },
	{ AT_START, SIGN("\177ELF"), "a program or a core dump",
	  "profile a program with `smolder record -- PROGRAM`" },
	{ AT_START, SIGN("\0\0\0\0\0\0\0\0\3\0\0\0"), "a gperftools profile", BY_PPROF },
	{ AT_START, SIGN("heap profile: "), "a profile in pprof's old text form", BY_PPROF },
	{ AT_START, SIGN("goroutine profile: "), "a profile in pprof's old text form", BY_PPROF },
	{ AT_START, SIGN("--- contention"), "a profile in pprof's old text form", BY_PPROF },
	{ AT_START, SIGN("--- mutex"), "a profile in pprof's old text form", BY_PPROF },
	{ IN_HEAD, SIGN(" trace\0\0"), "a Go execution trace",
	  "take a profile from it with `go tool trace -pprof=sched FILE >profile.pb.gz`" },
	{ AT_START, SIGN("v8-version,"), "a log from `node --prof`",
	  "record with `node --cpu-prof` instead" },
	{ AT_START, SIGN("# callgrind format"), "a Callgrind profile", BY_SPEEDSCOPE },
	{ AT_START, SIGN("version: 1\ncreator: "), "a Callgrind profile", BY_SPEEDSCOPE },
	{ IN_HEAD, SIGN("\n# Event count (approx.)"), "the output of `perf report`", BY_PERF },
	{ IN_HEAD, SIGN("\nFull thread dump "), "a Java thread dump",
	  "fold it with FlameGraph's `stackcollapse-jstack.pl FILE >profile.folded`" },
	{ IN_HEAD, SIGN("FUNCTION:NAME\n"), "the output of DTrace",
	  "fold it with FlameGraph's `stackcollapse.pl FILE >profile.folded`" },
	{ AS_MEMBER, SIGN("traceEvents"), "a Chrome trace", BY_SPEEDSCOPE },
	{ AS_MEMBER, SIGN("libs threads"), "a Firefox profile",
	  "if it came from perf, use `perf script -i perf.data`; speedscope converts only some of "
	  "them" },
	{ AS_MEMBER, SIGN("ticks code"), "the output of `node --prof-process`", BY_SPEEDSCOPE },
	{ AS_MEMBER, SIGN("head samples"), "a V8 heap profile, or a CPU profile in V8's old layout",
	  BY_SPEEDSCOPE },
	{ AS_MEMBER, SIGN("raw_timestamp_deltas"), "a profile from Ruby's stackprof",
	  BY_SPEEDSCOPE },
	{ AS_MEMBER, SIGN("rts_arguments"), "a profile from GHC", BY_SPEEDSCOPE },
	{ AS_MEMBER, SIGN("recording version"), "a Safari recording", BY_SPEEDSCOPE },
	{ AS_MEMBER, SIGN("snapshot strings"), "a V8 heap snapshot",
	  "record a CPU profile with `node --cpu-prof`" },
	{ AS_MEMBER, SIGN("verdict findings"), "the result of a diff",
	  "export each side with `smolder flame -o FILE`" },
	{ AS_MEMBER, SIGN("error"), "a server's error reply",
	  "read it, and download with `curl --fail` to see such errors at once" },
};

static bool has_members(const struct reader *reader, const char *names)
{
	AUTO_FREE char *copy = xstrdup(names);

	for (char *rest = copy, *name; (name = strsep(&rest, " "));)
		if (json_index_type(&reader->members, name) == JSON_IS_NOTHING)
			return false;
	return true;
}

static bool shows_sign(const struct reader *reader, const struct near_miss *miss)
{
	struct span head =
		span_head(reader->input, miss->place == IN_HEAD ? HEAD_SIZE : miss->sign_size);

	if (miss->place == AS_MEMBER)
		return has_members(reader, miss->sign);
	return memmem(head.start, span_length(head), miss->sign, miss->sign_size);
}

static int refuse(const char *what, const char *remedy, struct error *err)
{
	error_fill(err, -EBADMSG, "this file is %s, which cannot be read as it is", what);
	return error_hint(err, "%s", remedy);
}

static struct span skip_space(struct span text)
{
	while (text.start < text.end && (is_blank(*text.start) || *text.start == '\n'))
		text.start++;
	return text;
}

/* Rust's names also start with '<', and many others with '['. */
static int refuse_by_syntax(struct span head, struct error *err)
{
	struct span text = skip_space(head);
	bool declared = span_starts_with(text, "<?xml") || span_starts_with(text, "<!");

	if (span_starts_with(text, "<svg") || (declared && span_find(text, "<svg")))
		return refuse("an SVG picture",
			      "use the stacks that it was drawn from; a store gives them with "
			      "`smolder flame -o profile.folded`",
			      err);
	if (declared || span_starts_with(text, "<html"))
		return refuse(
			"a web page with no Smolder profile in it",
			"if it was downloaded, fetch the raw file; async-profiler gives stacks "
			"with `asprof -o collapsed`",
			err);
	if (!span_starts_with(text, "["))
		return 0;
	text = skip_space((struct span){ text.start + 1, text.end });
	if (span_starts_with(text, "{\"level\":"))
		return refuse("rows for Grafana", "export it again with format=pprof", err);
	return span_starts_with(text, "{") ?
		       refuse("a Chrome trace or another JSON array", BY_SPEEDSCOPE, err) :
		       0;
}

int refuse_near_miss(const struct reader *reader, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(near_misses); i++)
		if (shows_sign(reader, &near_misses[i]))
			return refuse(near_misses[i].what, near_misses[i].remedy, err);
	return refuse_by_syntax(span_head(reader->input, HEAD_SIZE), err);
}
