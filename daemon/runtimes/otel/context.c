#include "runtimes/otel/context.h"

#include <stdio.h>

#include "base/protobuf.h"
#include "targets/jobs.h"

#define CONTEXT_VERSION 2
#define MAX_PAYLOAD	KIB(64)
#define MAX_MAPPINGS	65536
#define MAX_INDEXES	256

/* The numbers of fields, in ProcessContext, KeyValue, AnyValue and ArrayValue. */
#define CONTEXT_ATTRIBUTES 2
#define PAIR_KEY	   1
#define PAIR_VALUE	   2
#define VALUE_STRING	   1
#define VALUE_ARRAY	   5
#define ARRAY_VALUES	   1

struct context_header {
	char signature[8];
	uint32_t version, payload_size;
	uint64_t published; /* 0 while it is being changed */
	uint64_t payload;
};

uint64_t otel_find_context(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", pid);
	AUTO_FREE char *line = NULL;
	uint64_t address = 0;
	size_t size = 0;

	job_await_process(pid);
	UNLOCKED;
	FILE *maps = fopen(path, "re");

	for (int i = 0; maps && !address && i < MAX_MAPPINGS && getline(&line, &size, maps) > 0;
	     i++)
		if (strstr(line, " /memfd:OTEL_CTX") || strstr(line, " [anon:OTEL_CTX]") ||
		    strstr(line, " [anon_shmem:OTEL_CTX]"))
			address = strtoull(line, NULL, 16);
	if (maps)
		fclose(maps);
	return address;
}

/* The first field of that number; empty if there is none. */
static struct cursor field_of(struct cursor message, uint32_t number)
{
	struct pb_field field;

	while (pb_next(&message, &field))
		if (field.number == number)
			return field.bytes;
	return cursor_over(NULL, 0);
}

static bool spells(struct cursor bytes, const void *text)
{
	return cursor_left(&bytes) && cursor_left(&bytes) == strlen(text) &&
	       memcmp(bytes.at, text, strlen(text)) == 0;
}

static struct cursor attribute(struct cursor context, const char *key)
{
	struct pb_field field;

	while (pb_next(&context, &field))
		if (field.number == CONTEXT_ATTRIBUTES &&
		    spells(field_of(field.bytes, PAIR_KEY), key))
			return field_of(field.bytes, PAIR_VALUE);
	return cursor_over(NULL, 0);
}

static int decode(struct cursor context, const struct label_keys *keys, struct label_source *source)
{
	struct cursor schema =
		field_of(attribute(context, "threadlocal.schema_version"), VALUE_STRING);
	struct cursor names =
		field_of(attribute(context, "threadlocal.attribute_key_map"), VALUE_ARRAY);
	struct pb_field name;

	if (!cursor_left(&schema))
		return -EAGAIN;
	if (!spells(schema, "tls_v1") && !spells(schema, "tlsdesc_v1_dev"))
		return -ENOTSUP;
	for (size_t key = 0; key < LABEL_KEYS_MAX; key++)
		source->indexes[key] = LABEL_NO_INDEX;
	for (uint16_t index = 0; index < MAX_INDEXES && pb_next(&names, &name);
	     index += name.number == ARRAY_VALUES)
		for (size_t key = 0; key < keys->count && name.number == ARRAY_VALUES; key++)
			if (spells(field_of(name.bytes, VALUE_STRING), keys->items[key].words))
				source->indexes[key] = index;
	return 1;
}

int otel_read_keys(const struct runtime_process *process, uint64_t context,
		   const struct label_keys *keys, uint64_t *published, struct label_source *source)
{
	struct context_header header, again;

	if (!runtime_read(process, context, &header, sizeof(header)) ||
	    memcmp(header.signature, "OTEL_CTX", sizeof(header.signature)) != 0 ||
	    !header.published)
		return -EAGAIN;
	if (header.published == *published)
		return 0;
	if (header.version != CONTEXT_VERSION || header.payload_size > MAX_PAYLOAD)
		return -ENOTSUP;

	AUTO_FREE uint8_t *payload = xmalloc(header.payload_size + 1);

	if (!runtime_read(process, header.payload, payload, header.payload_size) ||
	    !runtime_read(process, context, &again, sizeof(again)) ||
	    again.published != header.published)
		return -EAGAIN;

	int code = decode(cursor_over(payload, header.payload_size), keys, source);

	if (code > 0)
		*published = header.published;
	return code;
}
