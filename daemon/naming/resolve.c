#include "naming/resolve.h"

#include <stdio.h>

#include "base/text.h"
#include "runtimes/id_cache.h"
#include "runtimes/marks.h"

static void name_unknown(struct resolver *resolver, const char *what, enum frame_kind kind,
			 enum naming naming, struct named_offset *ret)
{
	char name[NAME_MAX + 3];

	snprintf(name, sizeof(name), "[%s]", what);
	ret->naming = naming;
	ret->count = 1;
	ret->frames[0] = profile_frame_named(resolver->profile, name, strlen(name), kind);
}

static void enter_process(struct resolver *resolver, uint64_t value)
{
	uint32_t stamp = value >> PROCESS_IMAGE_BITS;

	resolver->image = images_use(resolver->images, value & PROCESS_IMAGE_MASK, resolver->now);
	resolver->sampled = stamp ? (int64_t)stamp_time(stamp, resolver->now) : JIT_LATEST;
}

static void add_word(struct resolver *resolver, const __u64 *word, uint32_t extra_count)
{
	enum word_tag tag = word_tag(*word);
	uint64_t value = word_value(*word);

	if (tag == WORD_PROCESS)
		enter_process(resolver, value);
	if (tag == WORD_PROCESS || tag == WORD_COPY)
		return;
	vec_push(&resolver->frames,
		 (struct stack_frame){
			 .tag = tag,
			 .file = tag == WORD_NATIVE ? value >> 32 : 0,
			 .value = tag == WORD_NATIVE ? (uint32_t)value : value & RUNTIME_HEAD_MASK,
			 .extra = word + 1,
			 .extra_count = extra_count,
		 });
}

/* Stops at a copy. Returns how many words it has taken. */
static size_t add_words(struct resolver *resolver, const __u64 *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		enum word_tag tag = word_tag(words[i]);
		uint32_t extra =
			tag == WORD_RUNTIME ? word_value(words[i]) >> RUNTIME_SIZE_SHIFT : 0;

		if (tag == WORD_COPY)
			return i;
		if (tag > WORD_RUNTIME || i + extra >= count)
			break;
		add_word(resolver, &words[i], extra);
		i += extra;
	}
	return count;
}

/* A copy's walk starts with the frame that BPF's ended with. */
static enum stack_end add_copy(struct resolver *resolver, const struct copy *copy, size_t count)
{
	if (resolver->frames.count)
		resolver->frames.count--;

	size_t room = USER_STACK_WORDS - resolver->frames.count;

	add_words(resolver, copy->words.items, MIN(count, room));
	return count > room ? STACK_TOO_DEEP : copy->end;
}

/* BPF may have gone on from a guess: see bpf/unwind/resume.h. Returns whether that was right. */
static bool add_resumed(struct resolver *resolver, const struct copy *copy, const __u64 *rest,
			size_t count)
{
	size_t mark = count && word_tag(*rest) == WORD_PROCESS;

	if (mark >= count || word_tag(rest[mark]) != WORD_RESUME)
		return false;
	for (size_t i = 1; i < copy->words.count; i++) {
		if (copy->pointers.items[i] != (uint32_t)rest[mark])
			continue;
		add_copy(resolver, copy, i);
		add_words(resolver, rest, mark);
		add_words(resolver, rest + mark + 1, count - mark - 1);
		return true;
	}
	return false;
}

static bool has_frames_beside_jit(const struct resolver *resolver)
{
	const struct runtime_file *file = resolver->image ? resolver->image->process.file : NULL;

	return file && file->runtime->frames_beside_jit;
}

/* Returns how the stack ends. After a copy come the runtime's frames that it cannot hold, unless a
 * perf map has already put them in it. */
static enum stack_end add_all_words(struct resolver *resolver, const __u64 *words, size_t count,
				    enum stack_end end)
{
	size_t taken = add_words(resolver, words, count), before = resolver->frames.count;
	const struct copy *copy;

	resolver->copy_start = resolver->copy_end = 0;
	if (end != STACK_COPIED)
		return end;
	if (taken == count)
		return STACK_TABLE_LATE;
	copy = copies_use(resolver->copies, word_value(words[taken]), resolver->now);
	if (!copy || !copy->words.count)
		end = STACK_TABLE_LATE;
	else if (add_resumed(resolver, copy, words + taken + 1, count - taken - 1))
		return STACK_WHOLE;
	else
		end = add_copy(resolver, copy, copy->words.count);

	size_t after = resolver->frames.count;

	add_words(resolver, words + taken + 1, count - taken - 1);
	for (size_t i = before; i < after && !has_frames_beside_jit(resolver); i++) {
		if (resolver->frames.items[i].tag == WORD_JIT) {
			resolver->frames.count = after;
			return end;
		}
	}
	resolver->copy_start = before ? before - 1 : 0;
	resolver->copy_end = after;
	return end;
}

/* Moves the frames that followed a copy to where the runtime's loop first comes in it. */
static void place_frames_after_copy(struct resolver *resolver, const struct runtime *runtime)
{
	struct stack_frame *frames = resolver->frames.items;
	size_t place = resolver->copy_end;

	for (size_t i = resolver->copy_start; runtime->loop && i < resolver->copy_end; i++) {
		if (!frames[i].in_runtime_file)
			continue;
		place = MIN(place, i);
		if (text_equal(stack_frame_name(&frames[i], resolver->profile), runtime->loop)) {
			place = i;
			break;
		}
	}
	for (size_t i = resolver->copy_end; place < i && i < resolver->frames.count; i++, place++) {
		struct stack_frame moved = frames[i];

		memmove(&frames[place + 1], &frames[place], (i - place) * sizeof(*frames));
		frames[place] = moved;
	}
}

void resolver_forget_names(struct resolver *resolver)
{
	map_free(&resolver->named_words);
	vec_free(&resolver->names);
}

/* Most frames are callers, which come again in stack after stack. */
static bool recall_names(const struct resolver *resolver, uint64_t key, struct named_offset *ret)
{
	const struct map_entry *known = map_find(&resolver->named_words, key);

	if (!known)
		return false;

	const uint32_t *kept = &resolver->names.items[known->value];

	ret->naming = kept[0];
	ret->count = kept[1];
	memcpy(ret->frames, kept + 2, ret->count * sizeof(*kept));
	return true;
}

static void remember_names(struct resolver *resolver, uint64_t key,
			   const struct named_offset *named)
{
	map_insert(&resolver->named_words, key, NULL)->value = resolver->names.count;
	vec_push(&resolver->names, named->naming);
	vec_push(&resolver->names, named->count);
	for (uint32_t i = 0; i < named->count; i++)
		vec_push(&resolver->names, named->frames[i]);
}

static void name_offset(struct resolver *resolver, struct mapped_file *file, uint32_t offset,
			struct named_offset *ret)
{
	uint64_t key = (uint64_t)file->entry.id << 32 | offset;

	if (recall_names(resolver, key, ret))
		return;
	symbols_name(resolver->symbols, file, offset, resolver->profile, ret);
	remember_names(resolver, key, ret);
}

/* `owner` is a hash of the process and its service. No native frame's key has the top bit. */
static void name_by_runtime(struct resolver *resolver, struct runtime_process *process,
			    uint64_t owner, struct stack_frame *frame)
{
	const struct runtime *runtime = process->file->runtime;
	uint64_t words[] = { frame->value, frame->extra_count ? frame->extra[0] : 0 };
	uint64_t key = hash_bytes(words, sizeof(words), owner) | 1ULL << 63;

	if (recall_names(resolver, key, &frame->named))
		return;
	name_unknown(resolver, runtime->name, FRAME_JIT, NAMING_NO_JIT_MAP, &frame->named);
	runtime->name_frame(process, frame, resolver->profile);
	if (frame->named.naming == NAMING_NAMED && frame->extra_count <= 1)
		remember_names(resolver, key, &frame->named);
}

static void name_native(struct resolver *resolver, struct stack_frame *frame,
			struct mapped_file *file)
{
	if (file)
		file->used = resolver->now;
	frame->in_runtime_file = file && resolver->image && resolver->image->file == file;
	if (file && file->path)
		name_offset(resolver, file, frame->value, &frame->named);
	else
		name_unknown(resolver, "unknown", FRAME_USER, NAMING_UNREADABLE, &frame->named);
}

/* A copy was taken before an interpreter's file was read, so its loop ran frames that are lost. */
static void mark_unread_loop(struct resolver *resolver, struct stack_frame *frame,
			     const struct mapped_file *file)
{
	const struct runtime *runtime = file && file->entry.runtime ? file->runtime->runtime : NULL;

	if (runtime && runtime->loop &&
	    text_equal(stack_frame_name(frame, resolver->profile), runtime->loop))
		name_unknown(resolver, runtime->name, FRAME_JIT, NAMING_PENDING, &frame->named);
}

static void mark_root(struct resolver *resolver, const struct resolved_stack *stack)
{
	size_t count = resolver->frames.count;

	if (count && stack->end == STACK_WHOLE &&
	    resolver->frames.items[count - 1].tag == WORD_NATIVE)
		resolver->frames.items[count - 1].is_root = true;
}

static void name_frames(struct resolver *resolver, struct resolved_stack *stack)
{
	struct runtime_process *process = resolver->image ? &resolver->image->process : NULL;
	const struct runtime *runtime = process && process->file ? process->file->runtime : NULL;
	uint64_t owner = runtime ? hash_string(resolver->service ?: "", process->image) : 0;

	if (runtime)
		script_homes_set_service(&process->homes, resolver->service);
	for (size_t i = 0; i < resolver->frames.count; i++) {
		struct stack_frame *frame = &resolver->frames.items[i];
		struct mapped_file *file = files_find(resolver->files, frame->file);

		if (file && file->runtime)
			stack->runtime_file = file->entry.id;
		if (frame->tag == WORD_NATIVE)
			name_native(resolver, frame, file);
		else if (frame->tag == WORD_JIT && process)
			jit_names_name(resolver->jit, resolver->image, frame->value,
				       resolver->sampled, resolver->profile, &frame->named);
		else if (runtime)
			name_by_runtime(resolver, process, owner, frame);
		else
			name_unknown(resolver, "jit", FRAME_JIT, NAMING_NO_JIT_MAP, &frame->named);
		if (!runtime && i >= resolver->copy_start && i < resolver->copy_end)
			mark_unread_loop(resolver, frame, file);
	}
	if (runtime) {
		stack->runtime_file = resolver->image->file->entry.id;
		place_frames_after_copy(resolver, runtime);
		mark_root(resolver, stack);
		runtime->tidy_stack(process, resolver->frames.items, resolver->frames.count,
				    resolver->profile);
		id_cache_unpin();
	}
}

static void end_at_root(struct resolver *resolver, struct resolved_stack *stack)
{
	for (size_t i = 0; i < resolver->frames.count; i++) {
		if (resolver->frames.items[i].is_root) {
			resolver->frames.count = i + 1;
			stack->end = STACK_WHOLE;
		}
	}
}

/* The blame for all of a stack's unnamed frames goes to the one that is nearest its leaf. */
static void add_nodes(struct resolver *resolver, struct resolved_stack *stack)
{
	struct profile *profile = resolver->profile;

	if (stack->end != STACK_WHOLE)
		stack->node =
			profile_child(profile, PROFILE_ROOT,
				      profile_frame_named(profile, FRAME_TRUNCATED,
							  strlen(FRAME_TRUNCATED), FRAME_USER));
	for (size_t i = resolver->frames.count; i-- > 0;) {
		const struct stack_frame *frame = &resolver->frames.items[i];

		for (uint32_t j = 0; j < frame->named.count; j++)
			stack->node = profile_child(profile, stack->node, frame->named.frames[j]);
		if (!frame->named.count)
			continue;
		stack->frames++;
		if (frame->named.naming == NAMING_NAMED) {
			stack->named++;
			stack->has_perf_map |= frame->tag == WORD_JIT;
			continue;
		}
		stack->naming =
			frame->tag == WORD_RUNTIME ? NAMING_BY_RUNTIME : frame->named.naming;
		stack->unnamed_file =
			frame->tag == WORD_RUNTIME ? stack->runtime_file : frame->file;
	}
}

void resolver_add_stack(struct resolver *resolver, const __u64 *words, uint32_t count,
			enum stack_end end, struct profile *profile, struct resolved_stack *ret)
{
	*ret = (struct resolved_stack){ .node = PROFILE_ROOT, .end = end };
	if (end == STACK_NONE)
		return;
	resolver->frames.count = 0;
	resolver->image = NULL;
	resolver->profile = profile;
	resolver->now = clock_monotonic();
	ret->end = add_all_words(resolver, words, count, end);
	for (size_t i = 0; i < resolver->frames.count; i++) {
		if (resolver->frames.items[i].tag != WORD_RUNTIME)
			ret->cut_file = resolver->frames.items[i].file;
	}
	name_frames(resolver, ret);
	end_at_root(resolver, ret);
	add_nodes(resolver, ret);
}

uint32_t resolver_prepare(struct resolver *resolver, const __u64 *words, uint32_t count,
			  struct process_ids user, int64_t time)
{
	struct runtime_process *process;
	uint32_t program = 0;

	resolver->frames.count = 0;
	resolver->image = NULL;
	resolver->now = clock_monotonic();
	add_all_words(resolver, words, count, STACK_COPIED);
	for (size_t i = 0; i < resolver->frames.count; i++) {
		struct mapped_file *file =
			files_find(resolver->files, resolver->frames.items[i].file);

		if (resolver->frames.items[i].tag == WORD_JIT && resolver->image)
			jit_names_prepare(resolver->jit, resolver->image, time);
		if (!file)
			continue;
		file->used = resolver->now;
		files_note_user(resolver->files, file, user);
		program = file->identity.is_program ? file->entry.id : program;
		symbols_prepare(resolver->symbols, file);
	}
	process = resolver->image ? &resolver->image->process : NULL;
	if (process && process->file && process->file->runtime->prepare) {
		process->file->runtime->prepare(process, resolver->frames.items,
						resolver->frames.count);
		id_cache_unpin();
	}
	return program;
}
