#include "profile/namesakes.h"

#include "base/buf.h"
#include "base/text.h"

/* Joining compares each function of a name with each other one. */
#define MAX_JOINED 512
#define SHARED	   UINT64_MAX

/* What a longer name says beyond the function's own. */
struct spelling {
	size_t depth; /* how many parts of its path, from the end */
	bool line, module;
};

struct namesake {
	struct frame frame;
	uint32_t joins; /* the namesake that it turned out to be, or itself */
	struct spelling spelling;
	const char *name;
};

/* The functions of one name. */
struct family {
	VEC(struct namesake) members;
	VEC(struct namesake *) functions; /* the members that joined no other */
	struct map by_place, scratch;
	struct buf text;
};

static void family_free(struct family *family)
{
	vec_free(&family->members);
	vec_free(&family->functions);
	map_free(&family->by_place);
	map_free(&family->scratch);
	buf_free(&family->text);
}
DEFINE_AUTO_VALUE(family, family_free);

uint64_t frame_name_key(const struct frame *frame)
{
	bool apart = frame->kind == FRAME_KERNEL || frame->kind == FRAME_LABEL;

	return hash_string(frame_plain_name(frame), apart ? frame->kind : FRAME_USER);
}

uint64_t frame_place_key(const struct frame *frame)
{
	struct frame place = *frame;

	place.name = "";
	place.plain = NULL;
	place.kind = FRAME_USER;
	place.at = 0;
	return frame_hash(&place);
}

static const char *path_end(const char *path, size_t depth)
{
	const char *start = path + strlen(path);

	while (depth && start > path && (start[-1] != '/' || --depth))
		start--;
	return start;
}

/* Interpreters name a function "get (views.py)". This finds the " (" of such a name. */
static const char *find_file_in_name(const struct frame *frame)
{
	const char *base = path_end(frame_path(frame), 1);
	const char *found = NULL;

	for (const char *at = frame_plain_name(frame); *base && (at = strstr(at, " (")); at++) {
		const char *rest = text_after(at + 2, base);

		if (rest && (*rest == ')' || *rest == ':'))
			found = at;
	}
	return found;
}

static const char *spell(const struct frame *frame, struct spelling spelling, struct buf *out)
{
	const char *name = frame_plain_name(frame);
	const char *own = find_file_in_name(frame);
	const char *line = own ? own + 2 + strlen(path_end(frame_path(frame), 1)) : "";
	const char *path = path_end(frame_path(frame), MAX(spelling.depth, own || spelling.line));
	size_t opened;

	out->size = 0;
	buf_printf(out, "%.*s (", (int)(own ? (size_t)(own - name) : strlen(name)), name);
	opened = out->size;
	buf_add_text(out, path);
	if (*line == ':')
		buf_printf(out, "%.*s", (int)strcspn(line, ")"), line);
	else if (spelling.line && frame->line)
		buf_printf(out, *path ? ":%u" : "line %u", frame->line);
	if (spelling.module && frame->module)
		buf_printf(out, "%s%.*s", out->size > opened ? ", " : "",
			   (int)module_stem_length(frame->module), frame->module);
	if (out->size == opened)
		return name;
	buf_add_text(out, own ? strchrnul(line, ')') : ")");
	return buf_text(out);
}

bool frame_answers_to(const struct frame *frame, const char *text)
{
	const char *name = frame_plain_name(frame), *path = frame_path(frame);
	AUTO(buf) struct buf spelt = {};

	if (text_equal(text, frame->name) || text_equal(text, name))
		return true;
	if (strncmp(text, name, strcspn(name, "(")) != 0)
		return false;
	for (size_t depth = 0;; depth++) {
		for (int more = 0; more < 4; more++)
			if (text_equal(text,
				       spell(frame, (struct spelling){ depth, more & 1, more & 2 },
					     &spelt)))
				return true;
		if (path_end(path, depth) == path)
			return false;
	}
}

/* "[truncated]" and its like are no functions, so their places do not count. */
static bool is_placeholder(const struct frame *frame)
{
	const char *name = frame_plain_name(frame);

	return frame->kind != FRAME_LABEL && name[0] == '[' && name[strlen(name) - 1] == ']';
}

static bool file_could_be(const struct frame *vague, const struct frame *exact)
{
	const char *path = frame_path(exact);
	size_t extra;

	if (!vague->file || text_equal(frame_path(vague), path))
		return true;
	if (!exact->file || strlen(frame_path(vague)) <= strlen(path))
		return false;
	/* Its root was not known, or it was guessed too short. */
	extra = strlen(vague->file) - strlen(path);
	return text_equal(vague->file, exact->file) ||
	       (!vague->root && vague->file[0] == '/' && vague->file[extra - 1] == '/' &&
		text_equal(vague->file + extra, path));
}

static bool could_be(const struct frame *vague, const struct frame *exact)
{
	return (!vague->module || frame_same_module(vague, exact)) &&
	       (!vague->twin || vague->twin == exact->twin) && file_could_be(vague, exact) &&
	       (vague->kind == FRAME_JIT) == (exact->kind == FRAME_JIT);
}

static void join_vague(struct family *family)
{
	struct namesake *members = family->members.items;
	uint32_t count = (uint32_t)family->members.count;
	bool vague[MAX_JOINED] = {};

	if (is_placeholder(&members[0].frame)) {
		vec_for_each(member, &family->members)
			member->joins = 0;
		return;
	}
	if (count > MAX_JOINED || members[0].frame.kind == FRAME_LABEL)
		return;
	for (uint32_t i = 0; i < count; i++)
		for (uint32_t j = 0; j < count && !vague[i]; j++)
			vague[i] = i != j && could_be(&members[i].frame, &members[j].frame);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t choices = 0, choice = i;

		for (uint32_t j = 0; vague[i] && j < count; j++) {
			if (!vague[j] && could_be(&members[i].frame, &members[j].frame)) {
				choices++;
				choice = j;
			}
		}
		members[i].joins = choices == 1 ? choice : i;
	}
}

typedef uint64_t namesake_key(const struct frame *frame, size_t depth);

static uint64_t key_of_path_end(const struct frame *frame, size_t depth)
{
	return hash_string(path_end(frame_path(frame), depth), 0);
}

static uint64_t key_of_path(const struct frame *frame, UNUSED size_t depth)
{
	return hash_string(frame_path(frame), 0);
}

static uint64_t key_of_path_and_module(const struct frame *frame, UNUSED size_t depth)
{
	return hash_bytes(frame->module ?: "", module_stem_length(frame->module),
			  key_of_path(frame, 0));
}

static uint64_t key_of_place(const struct frame *frame, UNUSED size_t depth)
{
	return frame_place_key(frame);
}

/* Leaves SHARED in `scratch` for each `coarse` key that stands for more than one `fine` key. */
static void find_shared(struct family *family, namesake_key *coarse, size_t depth,
			namesake_key *fine)
{
	map_clear(&family->scratch);
	vec_for_each(function, &family->functions) {
		struct namesake *member = *function;
		bool added;
		struct map_entry *entry =
			map_insert(&family->scratch, coarse(&member->frame, depth), &added);
		uint64_t key = fine(&member->frame, 0);

		entry->value = added || entry->value == key ? key : SHARED;
	}
}

static bool is_shared(const struct family *family, namesake_key *coarse, size_t depth,
		      const struct namesake *member)
{
	return map_find(&family->scratch, coarse(&member->frame, depth))->value == SHARED;
}

static void choose_spellings(struct family *family)
{
	bool deeper = true;

	for (size_t depth = 0; deeper; depth++) {
		deeper = false;
		find_shared(family, key_of_path_end, depth, key_of_path);
		vec_for_each(function, &family->functions) {
			struct namesake *member = *function;
			const char *path = frame_path(&member->frame);

			if (member->spelling.depth == depth && path_end(path, depth) != path &&
			    is_shared(family, key_of_path_end, depth, member)) {
				member->spelling.depth++;
				deeper = true;
			}
		}
	}
	find_shared(family, key_of_path, 0, key_of_path_and_module);
	vec_for_each(function, &family->functions)
		(*function)->spelling.module =
			!(*function)->frame.file || is_shared(family, key_of_path, 0, *function);
	find_shared(family, key_of_path_and_module, 0, key_of_place);
	vec_for_each(function, &family->functions)
		(*function)->spelling.line =
			is_shared(family, key_of_path_and_module, 0, *function);
}

static bool is_all_of_format_1(const struct family *family)
{
	vec_for_each(member, &family->members)
		if (!member->frame.of_format_1)
			return false;
	return true;
}

static void name_members(struct family *family, struct arena *strings)
{
	family->functions.count = 0;
	for (size_t i = 0; i < family->members.count; i++)
		if (family->members.items[i].joins == i)
			vec_push(&family->functions, &family->members.items[i]);
	if (family->functions.count < 2 || family->members.items[0].frame.kind == FRAME_LABEL ||
	    is_all_of_format_1(family))
		return;
	choose_spellings(family);
	map_clear(&family->scratch);
	vec_for_each(function, &family->functions) {
		struct namesake *member = *function;
		const char *name = spell(&member->frame, member->spelling, &family->text);
		uint64_t uses = ++map_insert(&family->scratch, hash_string(name, 0), NULL)->value;
		/* Minified code has many functions on one line. */
		AUTO_FREE char *numbered =
			uses > 1 ? xasprintf("%s #%u", name, (unsigned)uses) : NULL;

		member->name = arena_strdup(strings, numbered ?: name);
	}
}

static uint32_t find_member(struct family *family, const struct frame *frame)
{
	bool added;
	struct map_entry *entry = map_insert(&family->by_place, frame_place_key(frame), &added);

	if (added) {
		entry->value = family->members.count;
		vec_push(&family->members, { .frame = *frame, .joins = (uint32_t)entry->value });
	}
	return (uint32_t)entry->value;
}

/* Rewrites the frames of one name, which `next` links. Returns whether any changed its place. */
static bool settle_family(struct profile *profile, uint32_t first, const uint32_t *next, bool join,
			  struct family *family)
{
	struct frame *frames = profile->frames.items;
	bool moved = false;

	family->members.count = 0;
	map_clear(&family->by_place);
	for (uint32_t i = first; i != PROFILE_NONE; i = next[i])
		find_member(family, &frames[i]);
	if (join)
		join_vague(family);
	name_members(family, &profile->strings);
	for (uint32_t i = first; i != PROFILE_NONE; i = next[i]) {
		uint32_t own = find_member(family, &frames[i]);
		const struct namesake *function =
			&family->members.items[family->members.items[own].joins];
		struct frame frame = function->frame;

		moved |= family->members.items[own].joins != own;
		frame.kind = frames[i].kind;
		frame.at = frames[i].at;
		if (function->name && !text_equal(function->name, frame.name)) {
			frame.plain = frame.name;
			frame.name = function->name;
		}
		frames[i] = frame;
	}
	return moved;
}

static bool settle_families(struct profile *profile, bool join)
{
	AUTO_FREE uint32_t *next = xcalloc(profile->frames.count + 1, sizeof(*next));
	AUTO(family) struct family family = {};
	AUTO(map) struct map firsts = {};
	bool moved = false, added;

	for (uint32_t i = (uint32_t)profile->frames.count; i-- > 0;) {
		struct frame *frame = &profile->frames.items[i];
		struct map_entry *entry = map_insert(&firsts, frame_name_key(frame), &added);

		frame->name = frame_plain_name(frame);
		frame->plain = NULL;
		next[i] = added ? PROFILE_NONE : (uint32_t)entry->value;
		entry->value = i;
	}
	map_for_each(first, &firsts)
		if (next[first->value] != PROFILE_NONE)
			moved |=
				settle_family(profile, (uint32_t)first->value, next, join, &family);
	return moved;
}

void profile_name_namesakes(struct profile *profile)
{
	settle_families(profile, false);
}

/* Frames have become equal, so the tree is made again. */
static uint32_t *rebuild(struct profile *profile)
{
	AUTO(profile) struct profile *made = profile_new(profile->unit);
	AUTO(profile_copier) struct profile_copier copier = { .into = made, .from = profile };
	uint32_t *numbers = xcalloc(profile->nodes.count, sizeof(*numbers));
	struct profile old;

	for (uint32_t i = 0; i < profile->nodes.count; i++) {
		numbers[i] = profile_copy_stack(&copier, i);
		profile_add(made, numbers[i], profile->nodes.items[i].weight,
			    profile->nodes.items[i].samples);
	}
	old = *profile;
	*profile = *made;
	*made = old;
	return numbers;
}

uint32_t *profile_settle(struct profile *profile, bool keep_lines)
{
	bool merged = settle_families(profile, true);

	vec_for_each(frame, &profile->frames) {
		merged |= frame->at && !keep_lines;
		frame->at = keep_lines ? frame->at : 0;
	}
	return merged ? rebuild(profile) : NULL;
}
