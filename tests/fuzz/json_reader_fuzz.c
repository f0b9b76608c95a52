/* The pull reader must accept whatever jansson does, and give the same strings and numbers. */
#include "formats/json_reader.h"

#include <jansson.h>

#include "formats.h"

static void compare_items(struct json_reader *json, const json_t *array)
{
	size_t count = 0;

	for (jr_array(json); jr_item(json); count++) {
		const json_t *item = json_array_get(array, count);

		if (json_is_string(item))
			insist(text_equal(jr_string(json), json_string_value(item)), "a string",
			       json->err);
		else if (json_is_number(item))
			insist(jr_number(json) == json_number_value(item), "a number", json->err);
		else
			jr_skip(json);
	}
	insist(count == json_array_size(array) && !json->failed, "the items", json->err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *text = size ? (const char *)data : "";
	struct error err = {};
	AUTO(json_reader) struct json_reader json = json_reader_over(text, text + size, &err);
	/* jansson lets a NUL pass after a number. */
	json_t *peer =
		memchr(text, '\0', size) ?
			NULL :
			json_loadb(text, size, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
	struct json_index index;

	if (jr_starts_object(&json))
		jr_index(&json, &index);
	else
		jr_skip(&json);
	jr_end(&json);
	insist(!peer || !json.failed || err.code == -E2BIG, "valid JSON was refused", &err);
	if (json_is_array(peer) && !json.failed) {
		jr_resume(&json, text);
		compare_items(&json, peer);
	}
	json_decref(peer);
	return 0;
}
