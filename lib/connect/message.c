#include "connect/message.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "base/protobuf.h"
#include "base/text.h"
#include "base/units.h"

static int malformed(const struct connect_field *field, struct error *err)
{
	return error_set(err, -EINVAL, "the field '%s' has the wrong type", field->name);
}

static int refuse(const char *name, struct error *err)
{
	error_fill(err, -EINVAL, "the field '%.80s' is not supported", name);
	return error_hint(err, "leave it out");
}

static int set_text(struct connect_request *request, const struct connect_field *field,
		    const char *text, size_t length, struct error *err)
{
	const char *copy = arena_strndup(&request->strings, text, length);
	void *slot = (char *)request + field->offset;

	if (field->type == FIELD_TEXT)
		*(const char **)slot = copy;
	else if (field->type == FIELD_TEXTS)
		vec_push((text_vec *)slot, copy);
	else
		return malformed(field, err);
	return 0;
}

static int set_number(struct connect_request *request, const struct connect_field *field,
		      double value, struct error *err)
{
	if (field->type != FIELD_INTEGER && field->type != FIELD_DOUBLE &&
	    field->type != FIELD_ENUM)
		return malformed(field, err);
	memcpy((char *)request + field->offset, &value, sizeof(value));
	return 0;
}

/* Where the fields of a message go; NULL if the field is no message. */
static struct connect_request *request_for(struct connect_request *request,
					   const struct connect_field *field)
{
	struct connect_request **slot = (void *)((char *)request + field->offset);

	if (field->type != FIELD_REQUEST)
		return field->type == FIELD_SELECTOR ? request : NULL;
	if (!*slot)
		*slot = xcalloc(1, sizeof(**slot));
	return *slot;
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than the schemas, which have no loops */

static int read_binary(struct cursor body, const struct connect_field *schema,
		       struct connect_request *request, struct error *err);
static int read_object(json_t *object, const struct connect_field *schema, bool is_selector,
		       struct connect_request *request, struct error *err);

static int read_binary_field(struct connect_request *request, const struct connect_field *field,
			     struct pb_field *wire, struct error *err)
{
	size_t length = cursor_left(&wire->bytes);
	double real;

	if (field->type == FIELD_REFUSED)
		return wire->value || length ? refuse(field->name, err) : 0;
	if (wire->wire == PB_BYTES && field->fields)
		return read_binary(wire->bytes, field->fields, request_for(request, field), err);
	if (wire->wire == PB_BYTES)
		return set_text(request, field, (const char *)wire->bytes.at, length, err);
	if (wire->wire != (field->type == FIELD_DOUBLE ? PB_FIXED64 : PB_VARINT))
		return malformed(field, err);
	memcpy(&real, &wire->value, sizeof(real));
	return set_number(request, field,
			  wire->wire == PB_VARINT ? (double)(int64_t)wire->value : real, err);
}

static int read_binary(struct cursor body, const struct connect_field *schema,
		       struct connect_request *request, struct error *err)
{
	struct pb_field wire;

	while (pb_next(&body, &wire)) {
		const struct connect_field *field = schema;

		while (field->name && field->number != wire.number)
			field++;
		if (field->name && read_binary_field(request, field, &wire, err) < 0)
			return -EINVAL;
		/* Only a number is known of it, but each selector is a list or a message. */
		if (!field->name && wire.wire == PB_BYTES && cursor_left(&wire.bytes)) {
			AUTO_FREE char *name = xasprintf("number %" PRIu32, wire.number);

			return refuse(name, err);
		}
	}
	if (body.failed)
		return error_set(err, -EINVAL, "the request is not protobuf: it breaks at byte %zu",
				 cursor_offset(&body));
	return 0;
}

static int read_json_value(struct connect_request *request, const struct connect_field *field,
			   json_t *value, struct error *err)
{
	const char *text = json_string_value(value);
	double number = json_number_value(value);

	if (field->fields)
		return json_is_object(value) ?
			       read_object(value, field->fields, field->type == FIELD_SELECTOR,
					   request_for(request, field), err) :
			       malformed(field, err);
	for (int i = 0; text && field->values && field->values[i]; i++)
		if (text_equal(text, field->values[i]))
			return set_number(request, field, i, err);
	if (field->type == FIELD_TEXT || field->type == FIELD_TEXTS)
		return text ? set_text(request, field, text, strlen(text), err) :
			      malformed(field, err);
	/* The mapping writes 64-bit integers as strings, and accepts any number as one. */
	if (text ? parse_number(text + (*text == '-'), &number, err) < 0 : !json_is_number(value))
		return malformed(field, err);
	return set_number(request, field, text && *text == '-' ? -number : number, err);
}

static bool says_anything(const json_t *value)
{
	return json_array_size(value) || json_object_size(value) || json_string_length(value);
}

static int read_json_field(struct connect_request *request, const struct connect_field *field,
			   json_t *value, struct error *err)
{
	json_t *item;
	size_t i;

	if (!value || json_is_null(value))
		return 0;
	if (field->type == FIELD_REFUSED)
		return says_anything(value) ? refuse(field->name, err) : 0;
	if (!json_is_array(value) || (field->type != FIELD_TEXTS && field->type != FIELD_SELECTOR))
		return read_json_value(request, field, value, err);
	json_array_foreach(value, i, item)
		if (read_json_value(request, field, item, err) < 0)
			return -EINVAL;
	return 0;
}

/* Newer clients have more ways to narrow a profile. To ignore one would give too much. */
static int refuse_selectors(json_t *object, const struct connect_field *schema, bool is_selector,
			    struct error *err)
{
	const char *name;
	json_t *value;

	json_object_foreach(object, name, value) {
		const struct connect_field *field = schema;

		while (field->name && !text_equal(field->name, name) &&
		       !text_equal(field->json_name, name))
			field++;
		if (!field->name && (is_selector || strcasestr(name, "selector")) &&
		    says_anything(value))
			return refuse(name, err);
	}
	return 0;
}

static int read_object(json_t *object, const struct connect_field *schema, bool is_selector,
		       struct connect_request *request, struct error *err)
{
	for (const struct connect_field *field = schema; field->name; field++) {
		json_t *value = json_object_get(object, field->json_name) ?:
					json_object_get(object, field->name);

		if (read_json_field(request, field, value, err) < 0)
			return -EINVAL;
	}
	return refuse_selectors(object, schema, is_selector, err);
}

void connect_request_free(struct connect_request *request)
{
	if (request->left)
		connect_request_free(request->left);
	if (request->right)
		connect_request_free(request->right);
	free(request->left);
	free(request->right);
	vec_free(&request->selectors);
	vec_free(&request->group_by);
	vec_free(&request->call_site);
	arena_free(&request->strings);
}

/* NOLINTEND(misc-no-recursion) */

static int read_json(struct cursor body, const struct connect_field *schema,
		     struct connect_request *request, struct error *err)
{
	json_error_t problem = {};
	json_auto_t *object = cursor_left(&body) ? json_loadb((const char *)body.at,
							      cursor_left(&body), 0, &problem) :
						   json_object();

	if (!json_is_object(object))
		return error_set(err, -EINVAL, "the request is not a JSON object: %s",
				 object ? "it is an array" : problem.text);
	return read_object(object, schema, false, request, err);
}

int connect_read(const struct api_request *request, const struct connect_field *schema,
		 struct connect_request *ret, struct error *err)
{
	struct cursor body = cursor_over(request->body, request->body_size);
	const char *type = request->content_type ?: "";

	ret->json = text_after(type, "application/json");
	if (ret->json)
		return read_json(body, schema, ret, err);
	if (text_after(type, "application/proto"))
		return read_binary(body, schema, ret, err);
	error_fill(err, -EINVAL, "the Content-Type '%.80s' is not one of the Connect protocol's",
		   type);
	return error_hint(err, "use application/json or application/proto");
}

struct connect_writer connect_begin_reply(const struct connect_request *request,
					  struct api_reply *reply)
{
	if (request->json)
		return (struct connect_writer){ .as_json = true, .json = api_begin_json(reply) };
	reply->content_type = "application/proto";
	return (struct connect_writer){ .json.out = &reply->body };
}

int connect_end_reply(struct connect_writer *writer)
{
	return writer->as_json ? api_end_json(&writer->json) : 0;
}

void connect_begin_list(struct connect_writer *writer, const char *name)
{
	if (writer->as_json)
		jw_array(&writer->json, name);
}

void connect_end_list(struct connect_writer *writer)
{
	if (writer->as_json)
		jw_end_array(&writer->json);
}

void connect_begin_message(struct connect_writer *writer, uint32_t number, const char *name)
{
	if (writer->as_json)
		jw_object(&writer->json, name);
	else
		writer->open[writer->depth++] = pb_begin(writer->json.out, number);
}

void connect_end_message(struct connect_writer *writer)
{
	if (writer->as_json)
		jw_end_object(&writer->json);
	else
		pb_end(writer->json.out, writer->open[--writer->depth]);
}

void connect_add_text(struct connect_writer *writer, uint32_t number, const char *name,
		      const char *value)
{
	if (writer->as_json)
		jw_string(&writer->json, name, value);
	else
		pb_add_string(writer->json.out, number, value);
}

void connect_add_double(struct connect_writer *writer, uint32_t number, const char *name,
			double value)
{
	if (writer->as_json)
		jw_number(&writer->json, name, value);
	else
		pb_add_double(writer->json.out, number, value);
}

void connect_add_integer(struct connect_writer *writer, uint32_t number, const char *name,
			 int64_t value)
{
	char digits[24];

	if (!writer->as_json) {
		pb_add_varint(writer->json.out, number, value);
		return;
	}
	snprintf(digits, sizeof(digits), "%" PRId64, value);
	jw_string(&writer->json, name, digits);
}

void connect_add_bool(struct connect_writer *writer, uint32_t number, const char *name, bool value)
{
	if (writer->as_json)
		jw_bool(&writer->json, name, value);
	else
		pb_add_varint(writer->json.out, number, value);
}

void connect_add_integers(struct connect_writer *writer, uint32_t number, const char *name,
			  const int64_t *values, size_t count)
{
	size_t packed;

	if (writer->as_json) {
		jw_array(&writer->json, name);
		for (size_t i = 0; i < count; i++)
			connect_add_integer(writer, number, NULL, values[i]);
		jw_end_array(&writer->json);
		return;
	}
	packed = pb_begin(writer->json.out, number);
	for (size_t i = 0; i < count; i++)
		buf_add_varint(writer->json.out, values[i]);
	pb_end(writer->json.out, packed);
}
