/* The maps that bpftrace prints. An entry is "@name[KEY, KEY]: VALUE". A key that is a stack starts
 * a new line for each frame, leaf first; any other key, such as the command, becomes a root frame.
 */
#include "base/text.h"
#include "formats/stack_text.h"

#define MAX_STACK_KEYS 8

struct bpftrace {
	struct reader *reader;
	struct span map; /* the name of the one that is read; NULL until it is chosen */
	struct buf others;
	struct map others_seen;

	/* The entry being read. Stack i is frames[starts[i]] up to frames[starts[i + 1]]. */
	struct span name;
	span_vec keys, frames;
	size_t starts[MAX_STACK_KEYS + 1], stack_count;
	size_t entries, not_numbers;
	bool lost_events;
};

/* The "@name" of a line that opens an entry with a stack in it; empty for any other line. */
static struct span entry_name(struct span line)
{
	const char *bracket = span_starts_with(line, "@") ? span_find(line, "[") : NULL;

	if (!bracket || (!span_ends_with(line, "[") && !span_ends_with(line, ",")))
		return (struct span){ line.start, line.start };
	return (struct span){ line.start, bracket };
}

bool bpftrace_detect(const struct reader *reader)
{
	struct lines lines = lines_over(span_head(reader->input, KIB(256)));
	struct span line;

	while (!reader->members.object && lines_next(&lines, &line))
		if (span_length(entry_name(line)))
			return lines_next(&lines, &line) && span_length(line) &&
			       is_blank(*line.start);
	return false;
}

static void add_keys(struct bpftrace *trace, struct span text)
{
	while (span_length(text)) {
		const char *comma = memchr(text.start, ',', span_length(text));
		struct span key = span_trim((struct span){ text.start, comma ?: text.end });

		if (span_length(key))
			vec_push(&trace->keys, key);
		text.start = comma ? comma + 1 : text.end;
	}
}

static bool is_wanted(struct bpftrace *trace)
{
	const char *asked = trace->reader->options.sample_type;
	struct span name = trace->name;
	bool added;

	if (!trace->map.start && (!asked || span_equal(name, asked) ||
				  span_equal((struct span){ name.start + 1, name.end }, asked)))
		trace->map = name;
	if (trace->map.start && span_same(trace->map, name))
		return true;
	map_insert(&trace->others_seen, hash_bytes(name.start, span_length(name), 0), &added);
	if (added && trace->others.size < 200)
		buf_printf(&trace->others, "%s%.*s", trace->others.size ? ", " : "",
			   SPAN_QUOTE(name));
	return false;
}

/* The kernel's stack goes beneath the program's, whichever key came first. */
static int add_entry(struct bpftrace *trace, double weight, struct error *err)
{
	uint32_t node = PROFILE_ROOT;
	size_t depth = 0;

	vec_for_each(key, &trace->keys)
		if (stack_text_add(trace->reader, key, 1, FRAME_LABEL, &node, &depth, err) < 0)
			return error_code(err->code);
	for (int kernel = 0; kernel < 2; kernel++) {
		for (size_t i = trace->stack_count; i-- > 0;) {
			const struct span *lines = trace->frames.items + trace->starts[i];
			size_t count = trace->starts[i + 1] - trace->starts[i];

			if (kernel == (stack_text_kernel_depth(lines, count) > 0) &&
			    stack_text_add(trace->reader, lines, count,
					   kernel ? FRAME_KERNEL : FRAME_USER, &node, &depth,
					   err) < 0)
				return error_code(err->code);
		}
	}
	trace->entries++;
	reader_add(trace->reader, node, weight, samples_in_count(weight));
	return 0;
}

/* Takes a line that is no frame: keys, and perhaps "]: VALUE". */
static int read_keys(struct bpftrace *trace, struct span line, struct error *err)
{
	const char *end = NULL;
	double weight;
	int result = 0;

	for (struct span rest = line; span_find(rest, "]:"); rest.start = end + 1)
		end = span_find(rest, "]:");
	if (trace->frames.count > trace->starts[trace->stack_count]) {
		if (trace->stack_count == MAX_STACK_KEYS)
			return error_set(err, -E2BIG,
					 "an entry has more stacks than the limit of %d",
					 MAX_STACK_KEYS);
		trace->starts[++trace->stack_count] = trace->frames.count;
	}
	add_keys(trace, (struct span){ line.start, end ?: line.end });
	if (!end)
		return reader_check_depth(trace->keys.count, err);
	/* An entry whose stacks are all empty fits on one line, and counts only beside others. */
	if ((trace->stack_count || (trace->map.start && span_same(trace->map, trace->name))) &&
	    is_wanted(trace)) {
		if (stack_text_weight((struct span){ end + 2, line.end }, &weight))
			result = reader_check_weight(weight, err) ?: add_entry(trace, weight, err);
		else
			trace->not_numbers++;
	}
	trace->name.start = NULL;
	return result;
}

static int read_line(struct bpftrace *trace, struct span line, struct error *err)
{
	const char *bracket = span_starts_with(line, "@") ? span_find(line, "[") : NULL;

	if (bracket) {
		trace->name = (struct span){ line.start, bracket };
		trace->keys.count = trace->frames.count = trace->stack_count = 0;
		return read_keys(trace, (struct span){ bracket + 1, line.end }, err);
	}
	trace->lost_events |= span_starts_with(line, "Lost ") && span_ends_with(line, " events");
	if (!trace->name.start || span_length(line) == 0)
		return 0;
	if (!is_blank(*line.start))
		return read_keys(trace, line, err);
	vec_push(&trace->frames, line);
	return reader_check_depth(trace->frames.count, err);
}

/* The text states no unit, but by custom the name of a map of times does. */
static void choose_unit(const struct bpftrace *trace)
{
	static const char *const units[][2] = { { "@ns @nsecs", "ns" },
						{ "@us @usecs", "us" },
						{ "@ms @msecs", "ms" },
						{ "@bytes", UNIT_BYTES } };
	AUTO_FREE char *name = xstrndup(trace->map.start, span_length(trace->map));
	struct profile *profile = trace->reader->document.profile;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!text_lists(units[i][0], ' ', name))
			continue;
		profile_set_unit(profile, units[i][1]);
		vec_for_each(node, &profile->nodes)
			node->samples = node->weight > 0;
	}
}

static int report(struct bpftrace *trace, struct error *err)
{
	const char *asked = trace->reader->options.sample_type;

	if (!trace->map.start && asked && trace->others.size) {
		error_fill(err, -EINVAL, "the file has no map '%s' with stacks", asked);
		return error_hint(err, "it has %s", buf_text(&trace->others));
	}
	if (!trace->entries) {
		error_fill(err, -EBADMSG, "this output of bpftrace has no stack with one number");
		return error_hint(err, "print a map of count() or sum(), not a histogram");
	}
	choose_unit(trace);
	if (trace->others.size && !asked)
		reader_warn(trace->reader, "only the map %.*s was read; the file also has %s",
			    SPAN_QUOTE(trace->map), buf_text(&trace->others));
	if (trace->lost_events)
		reader_warn(trace->reader,
			    "bpftrace says that it lost events, so stacks may be missing");
	if (trace->not_numbers)
		reader_warn(trace->reader, "left out %zu stacks whose value is not one number",
			    trace->not_numbers);
	if (trace->name.start)
		reader_warn(trace->reader,
			    "the file seems cut short, so its last stack is left out");
	return 0;
}

int bpftrace_read(struct reader *reader, struct error *err)
{
	struct lines lines = lines_over(reader->input);
	struct bpftrace trace = { .reader = reader };
	struct span line;
	int result = 0;

	while (result == 0 && lines_next(&lines, &line))
		result = reader_spend(reader, 1, err) ?: read_line(&trace, line, err);
	result = result < 0 ? error_wrap(err, "line %zu", lines.number) : report(&trace, err);
	reader->document.kinds_inferred = true;
	vec_free(&trace.keys);
	vec_free(&trace.frames);
	buf_free(&trace.others);
	map_free(&trace.others_seen);
	return result;
}
