/* V8's .cpuprofile: a tree of nodes, the node of each sample, and the microseconds between them. */
#include <inttypes.h>

#include "base/text.h"
#include "formats/json_file.h"

#define MAX_ID (INT64_C(1) << 53)

/* Profiler.stop's reply, saved whole, has the profile in this member. */
#define WRAPPER "profile"

struct v8_node {
	int64_t id;
	uint32_t frame; /* PROFILE_NONE for "(root)" */
	uint32_t node;	/* in the profile; PROFILE_NONE until a sample needs it */
	uint32_t depth;
};

struct cpuprofile {
	struct json_file file;
	struct profile *profile;
	struct json_index members;
	VEC(struct v8_node) calls;
	struct map call_ids, parent_ids;
	id_vec pending;
	number_vec deltas;
	number_vec counts; /* in a file of merged stacks: how many samples each entry stands for */
	bool has_kinds;
};

bool cpuprofile_detect(const struct reader *reader)
{
	return json_index_type(&reader->members, "nodes") == JSON_IS_ARRAY ||
	       (reader->members.count == 1 &&
		json_index_type(&reader->members, WRAPPER) == JSON_IS_OBJECT);
}

static uint32_t read_frame(struct cpuprofile *cpu)
{
	static const struct frame_keys keys = { "functionName", "url", "lineNumber", 0 };
	bool has_kind = false;
	struct frame frame = json_file_frame(&cpu->file, &keys, &has_kind);

	cpu->has_kinds |= has_kind;
	if (!has_kind && text_equal(frame.name, "(root)"))
		return PROFILE_NONE;
	if (!has_kind && frame.file && *frame.file)
		frame.kind = FRAME_JIT;
	if (!*frame.name)
		frame.name = "(anonymous)";
	return profile_frame(cpu->profile, &frame);
}

static void set_parent(struct cpuprofile *cpu, int64_t child, int64_t parent)
{
	bool added;
	struct map_entry *entry = map_insert(&cpu->parent_ids, child, &added);

	if (!added && entry->value != (uint64_t)parent)
		jr_fail(&cpu->file.json, "node %" PRId64 " has two parents", child);
	entry->value = parent;
}

static void read_call(struct cpuprofile *cpu)
{
	struct json_reader *json = &cpu->file.json;
	struct v8_node call = { .node = PROFILE_NONE };
	struct json_index members;
	const char *after;
	bool added;

	jr_index(json, &members);
	after = json->at;
	jr_require(json, &members, "id");
	call.id = jr_integer(json, 0, MAX_ID);
	jr_require(json, &members, "callFrame");
	call.frame = read_frame(cpu);
	if (jr_find(json, &members, "parent"))
		set_parent(cpu, call.id, jr_integer(json, 0, MAX_ID));
	if (jr_find(json, &members, "children"))
		for (jr_array(json);
		     jr_item(json) && json_file_spend(&cpu->file, 2 * sizeof(struct map_entry));)
			set_parent(cpu, jr_integer(json, 0, MAX_ID), call.id);
	map_insert(&cpu->call_ids, call.id, &added)->value = cpu->calls.count;
	if (!added)
		jr_fail(json, "two nodes have the id %" PRId64, call.id);
	vec_push(&cpu->calls, call);
	jr_resume(json, after);
}

static struct v8_node *find_call(struct cpuprofile *cpu, uint64_t id)
{
	const struct map_entry *entry = map_find(&cpu->call_ids, id);

	if (!entry)
		jr_fail(&cpu->file.json, "no node has the id %" PRIu64, id);
	return entry ? &cpu->calls.items[entry->value] : NULL;
}

/* Climbs to a call that has its node already, then adds the nodes on the way back down. */
static uint32_t node_of(struct cpuprofile *cpu, int64_t id)
{
	struct json_reader *json = &cpu->file.json;
	struct v8_node above = { .node = PROFILE_ROOT };
	struct v8_node *call = find_call(cpu, id);

	while (call && call->node == PROFILE_NONE) {
		const struct map_entry *parent = map_find(&cpu->parent_ids, call->id);

		if (cpu->pending.count == cpu->calls.count) {
			jr_fail(json, "node %" PRId64 " is its own ancestor", call->id);
			return PROFILE_ROOT;
		}
		vec_push(&cpu->pending, call - cpu->calls.items);
		call = parent ? find_call(cpu, parent->value) : NULL;
	}
	above = call ? *call : above;
	while (cpu->pending.count && json_file_spend(&cpu->file, 0)) {
		call = &cpu->calls.items[vec_pop(&cpu->pending)];
		call->depth = above.depth + (call->frame != PROFILE_NONE);
		call->node = call->frame == PROFILE_NONE ?
				     above.node :
				     profile_child(cpu->profile, above.node, call->frame);
		jr_check(json, reader_check_depth(call->depth, json->err));
		above = *call;
	}
	return above.node;
}

static bool is_gap(const struct profile *profile, uint32_t node)
{
	return node != PROFILE_ROOT && profile_node_frame(profile, node)->kind == FRAME_LABEL &&
	       text_equal(profile_node_frame(profile, node)->name, CPUPROFILE_GAP);
}

/* A sample lasts until the next. V8's deltas can be negative, but time never goes back. */
static void read_samples(struct cpuprofile *cpu, struct capture *capture)
{
	struct json_reader *json = &cpu->file.json;
	size_t thread = capture ? capture_thread(capture, 0, 0, "", "JavaScript") : 0;
	uint32_t previous = PROFILE_ROOT;
	double written = 0;
	double time = 0;
	size_t count = 0;

	for (jr_array(json); jr_item(json) && json_file_spend(&cpu->file, 0); count++) {
		uint32_t node = node_of(cpu, jr_integer(json, 0, MAX_ID));

		written += count < cpu->deltas.count ? cpu->deltas.items[count] : 0;
		if (count && written > time && !is_gap(cpu->profile, previous)) {
			double samples =
				count <= cpu->counts.count ? cpu->counts.items[count - 1] : 1;

			if (!json->failed &&
			    jr_check(json, reader_check_weight(written - time, json->err)))
				previous = reader_add(cpu->file.reader, previous, written - time,
						      samples_in_count(samples));
			if (capture)
				json_file_add_timed(&cpu->file, thread, previous, MAX(time, 0),
						    written - time, MICROSECOND);
		}
		time = count ? MAX(time, written) : written;
		previous = node;
	}
	if (count != cpu->deltas.count)
		jr_fail(json, "there are %zu samples but %zu timeDeltas", count, cpu->deltas.count);
}

static void read_profile(struct cpuprofile *cpu)
{
	struct json_reader *json = &cpu->file.json;
	bool merged;

	if (json_index_type(&cpu->members, "nodes") == JSON_IS_NOTHING &&
	    jr_find(json, &cpu->members, WRAPPER))
		jr_index(json, &cpu->members);
	jr_require(json, &cpu->members, "nodes");
	for (jr_array(json);
	     jr_item(json) && json_file_spend(&cpu->file, 4 * sizeof(struct v8_node));)
		read_call(cpu);
	merged = jr_find(json, &cpu->members, "merged") && jr_bool(json);
	if (merged && jr_find(json, &cpu->members, "unitName"))
		json_file_unit(&cpu->file);
	json_file_own_members(&cpu->file, &cpu->members);
	jr_require(json, &cpu->members, "timeDeltas");
	json_file_numbers(&cpu->file, &cpu->deltas);
	if (jr_find(json, &cpu->members, "sampleCounts"))
		json_file_numbers(&cpu->file, &cpu->counts);
	jr_require(json, &cpu->members, "samples");
	read_samples(cpu, merged ? NULL : reader_capture(cpu->file.reader));
}

int cpuprofile_read(struct reader *reader, struct error *err)
{
	struct cpuprofile cpu = { .file = json_file_over(reader, err),
				  .profile = reader->document.profile,
				  .members = reader->members };

	profile_set_unit(cpu.profile, "us");
	read_profile(&cpu);
	reader->document.kinds_inferred = !cpu.has_kinds;
	json_file_free(&cpu.file);
	vec_free(&cpu.calls);
	map_free(&cpu.call_ids);
	map_free(&cpu.parent_ids);
	vec_free(&cpu.pending);
	vec_free(&cpu.deltas);
	vec_free(&cpu.counts);
	return jr_result(&cpu.file.json);
}
