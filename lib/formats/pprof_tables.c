/* The tables that a pprof file's samples refer to: strings, mappings, functions and locations. */
#include <inttypes.h>

#include "base/text.h"
#include "formats/pprof_reader.h"

#define MAX_INLINED 1024 /* frames at one location */

int pprof_malformed(struct error *err)
{
	return error_set(err, -EBADMSG, "a field is malformed");
}

int pprof_read_scalars(struct cursor message, struct scalars *ret, struct error *err)
{
	struct pb_field field;

	*ret = (struct scalars){};
	while (pb_next(&message, &field))
		if (field.number <= MAX_SCALAR && field.wire == PB_VARINT)
			ret->of[field.number] = field.value;
	return message.failed ? pprof_malformed(err) : 0;
}

int pprof_find_string(const struct pprof_reader *pprof, uint64_t index, const char **ret,
		      struct error *err)
{
	if (index >= pprof->strings.count)
		return error_set(err, -EBADMSG, "there is no string %" PRIu64 ": the table has %zu",
				 index, pprof->strings.count);
	*ret = pprof->strings.items[index];
	return 0;
}

int pprof_read_string(struct pprof_reader *pprof, const struct pb_field *field, struct error *err)
{
	size_t length = cursor_left(&field->bytes);

	if (reader_check_name(length, err) < 0)
		return error_code(err->code);
	vec_push(&pprof->strings,
		 length ? arena_strndup(&pprof->arena, (const char *)field->bytes.at, length) : "");
	return 0;
}

static int add_id(struct map *ids, const char *what, uint64_t id, uint64_t value, struct error *err)
{
	bool added;

	map_insert(ids, id, &added)->value = value;
	return added ? 0 : error_set(err, -EBADMSG, "two %ss have the id %" PRIu64, what, id);
}

int pprof_find_id(const struct map *ids, const char *what, uint64_t id, uint64_t *ret,
		  struct error *err)
{
	const struct map_entry *entry = map_find(ids, id);

	if (!entry)
		return error_set(err, -EBADMSG, "no %s has the id %" PRIu64, what, id);
	*ret = entry->value;
	return 0;
}

int pprof_read_mapping(struct pprof_reader *pprof, const struct pb_field *field, struct error *err)
{
	struct scalars fields;
	const char *file;

	if (pprof_read_scalars(field->bytes, &fields, err) < 0 ||
	    pprof_find_string(pprof, fields.of[MAPPING_FILE], &file, err) < 0)
		return error_code(err->code);
	return add_id(&pprof->mapping_files, "mapping", fields.of[MAPPING_ID],
		      fields.of[MAPPING_FILE], err);
}

int pprof_read_function_entry(struct pprof_reader *pprof, const struct pb_field *field,
			      struct error *err)
{
	struct frame frame = {};
	struct scalars fields;
	const char *system_name;

	if (pprof_read_scalars(field->bytes, &fields, err) < 0 ||
	    pprof_find_string(pprof, fields.of[FUNCTION_NAME], &frame.name, err) < 0 ||
	    pprof_find_string(pprof, fields.of[FUNCTION_SYSTEM_NAME], &system_name, err) < 0 ||
	    pprof_find_string(pprof, fields.of[FUNCTION_FILE], &frame.file, err) < 0)
		return error_code(err->code);
	if (pprof->own) {
		AUTO_FREE char *kind = xstrndup(system_name, MIN(strcspn(system_name, ":"), 24));
		char *root = strchrnul(kind, '/');

		frame.root = *root ? (uint32_t)strtoul(root + 1, NULL, 10) : 0;
		*root = '\0';
		frame.kind = frame_kind_named(kind);
		frame.name = strchr(system_name, ':') ? strchr(system_name, ':') + 1 : frame.name;
	}
	if (!*frame.name)
		frame.name = *system_name ? system_name : FRAME_UNKNOWN;
	frame.line = fields.of[FUNCTION_LINE] <= INT32_MAX ? fields.of[FUNCTION_LINE] : 0;
	frame.twin = frame.line;
	vec_push(&pprof->functions, frame);
	return add_id(&pprof->function_ids, "function", fields.of[FUNCTION_ID],
		      pprof->functions.count - 1, err);
}

/* The functions of a location's lines, innermost first, into `numbers`, and the lines into `lines`.
 */
static int read_lines(struct pprof_reader *pprof, struct cursor location, struct error *err)
{
	struct pb_field field;

	pprof->numbers.count = pprof->lines.count = 0;
	while (pb_next(&location, &field)) {
		struct scalars line;
		uint64_t function;

		if (field.number != LOCATION_LINE)
			continue;
		if (pprof_read_scalars(field.bytes, &line, err) < 0)
			return error_code(err->code);
		if (line.of[LINE_FUNCTION] == 0 && !map_find(&pprof->function_ids, 0))
			continue;
		if (pprof_find_id(&pprof->function_ids, "function", line.of[LINE_FUNCTION],
				  &function, err) < 0)
			return error_code(err->code);
		if (pprof->numbers.count == MAX_INLINED)
			return error_set(err, -E2BIG,
					 "a location has more lines than the limit of %d",
					 MAX_INLINED);
		vec_push(&pprof->numbers, function);
		vec_push(&pprof->lines,
			 line.of[LINE_NUMBER] <= INT32_MAX ? line.of[LINE_NUMBER] : 0);
	}
	return 0;
}

static int add_to_chain(struct pprof_reader *pprof, struct frame frame, const char *path,
			bool inlined, struct error *err)
{
	size_t length = strlen(path);

	/* A label with a module would be taken for one of the sample's own. */
	frame.module = frame.kind == FRAME_LABEL ? NULL : path_base(path);
	if (!pprof->own && inlined)
		frame.kind = FRAME_INLINED;
	else if (!pprof->own && module_is_kernel((struct span){ path, path + length }))
		frame.kind = FRAME_KERNEL;
	vec_push(&pprof->chains, profile_frame(pprof->profile, &frame));
	return reader_spend(pprof->reader, 1 + (length + strlen(frame.name)) / 64, err);
}

int pprof_read_location(struct pprof_reader *pprof, const struct pb_field *field, struct error *err)
{
	struct location location = { .first = pprof->chains.count };
	const struct map_entry *mapping;
	struct scalars fields;
	const char *path;

	if (pprof_read_scalars(field->bytes, &fields, err) < 0 ||
	    read_lines(pprof, field->bytes, err) < 0)
		return error_code(err->code);
	mapping = map_find(&pprof->mapping_files, fields.of[LOCATION_MAPPING]);
	path = mapping ? pprof->strings.items[mapping->value] : "";
	do {
		struct frame frame = { .name = FRAME_UNKNOWN };

		if (pprof->numbers.count) {
			frame = pprof->functions.items[vec_pop(&pprof->numbers)];
			frame.at = vec_pop(&pprof->lines);
			frame.at = pprof->reader->options.lines ? frame.at : 0;
		}
		if (add_to_chain(pprof, frame, path, location.count++ > 0, err) < 0)
			return error_code(err->code);
	} while (pprof->numbers.count);
	vec_push(&pprof->locations, location);
	return add_id(&pprof->location_ids, "location", fields.of[LOCATION_ID],
		      pprof->locations.count - 1, err);
}
