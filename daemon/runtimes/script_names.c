#include "runtimes/script_names.h"

#include "base/text.h"

struct script_name {
	struct frame frame; /* with no name if it is to be left out */
	char text[];
};

static const char *part_of(const struct script_function *function, enum script_part part,
			   struct buf *out)
{
	AUTO_FREE char *bytes = xstrndup((const char *)function->texts[part],
					 MIN(function->sizes[part], SCRIPT_TEXT_MAX));

	for (const char *at = bytes; *at;)
		utf8_add(out, function->in_latin1 >> part & 1 ? (uint8_t)*at++ : utf8_next(&at));
	return buf_text(out);
}

static void put_function(struct script_names *names, struct id_share *share,
			 const struct script_function *function, int64_t now)
{
	AUTO(buf) struct buf scope = {};
	AUTO(buf) struct buf name = {};
	AUTO(buf) struct buf file = {};
	AUTO(buf) struct buf text = {};
	const struct script_texts texts = { part_of(function, SCRIPT_SCOPE, &scope),
					    part_of(function, SCRIPT_NAME, &name),
					    part_of(function, SCRIPT_FILE, &file), function->line,
					    function->flags };
	uint32_t twin = names->spell(&texts, &text);
	bool is_shown = text.size;

	if (*texts.file)
		buf_printf(&text, " (%s)", path_base(texts.file));
	buf_add_char(&text, 0);
	buf_add_string(&text, texts.file);

	struct script_name *entry =
		id_cache_put(&names->cache, share, function->id, sizeof(*entry) + text.size, now);

	memcpy(entry->text, text.data, text.size);
	entry->frame = (struct frame){
		.name = is_shown ? entry->text : NULL,
		.file = *texts.file ? entry->text + strlen(entry->text) + 1 : NULL,
		.line = texts.line,
		.twin = twin,
		.kind = FRAME_JIT,
	};
}

void script_function_set(struct script_function *function, enum script_part part, const char *text)
{
	size_t length = strlen(text), size = MIN(length, SCRIPT_TEXT_MAX);

	function->sizes[part] = size;
	memcpy(function->texts[part], text + (part == SCRIPT_NAME ? 0 : length - size), size);
}

void script_names_add(struct script_names *names, struct id_share *share, const void *message,
		      size_t size)
{
	const struct script_function *function = message;
	int64_t now = clock_monotonic();

	if (size == sizeof(*function) && !id_cache_use(&names->cache, function->id, now) &&
	    id_cache_admits(&names->cache, share, now))
		put_function(names, share, function, now);
}

struct frame *script_names_find(struct script_names *names, uint64_t id)
{
	struct script_name *known = id_cache_use(&names->cache, id, clock_monotonic());

	return known ? &known->frame : NULL;
}

void script_names_name(struct script_names *names, struct runtime_process *process,
		       struct stack_frame *frame, struct profile *profile)
{
	const struct frame *known = script_names_find(names, frame->value >> SCRIPT_LINE_BITS);

	if (!known)
		return;
	frame->named.naming = NAMING_NAMED;
	frame->named.count = known->name != NULL;
	if (!known->name)
		return;

	struct frame placed = *known;

	placed.at = frame->extra_count ? frame->extra[0] : frame->value & SCRIPT_FAR;
	if (placed.file)
		script_homes_place(&process->homes, &placed);
	frame->named.frames[0] = profile_frame(profile, &placed);
}

void script_names_trim(struct script_names *names)
{
	id_cache_trim(&names->cache, clock_monotonic());
}
