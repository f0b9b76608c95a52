#include "serve/form.h"

#include "base/text.h"

#define MAX_PARTS   16
#define BUFFER_SIZE KIB(64)

static enum MHD_Result add_piece(void *context, UNUSED enum MHD_ValueKind kind, const char *name,
				 UNUSED const char *file, UNUSED const char *type,
				 UNUSED const char *encoding, const char *data, uint64_t offset,
				 size_t size)
{
	struct api_request *request = context;
	struct api_part *last = request->parts.count ? &vec_last(&request->parts) : NULL;

	if (!name)
		return MHD_NO;
	if (!last || !text_equal(last->name, name) || offset != last->content.size) {
		if (request->parts.count == MAX_PARTS)
			return MHD_NO;
		last = vec_push(&request->parts, { .name = xstrdup(name) });
	}
	buf_add(&last->content, data, size);
	return MHD_YES;
}

int form_read(struct MHD_Connection *connection, struct api_request *request, struct error *err)
{
	const char *type = MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA;
	struct MHD_PostProcessor *parser;
	bool whole;

	request->is_form = strncasecmp(request->content_type ?: "", type, strlen(type)) == 0;
	if (!request->is_form)
		return 0;
	parser = MHD_create_post_processor(connection, BUFFER_SIZE, add_piece, request);
	if (!parser)
		return error_set(err, -EINVAL, "the form's Content-Type has no usable boundary");
	whole = MHD_post_process(parser, request->body, request->body_size) == MHD_YES;
	if (MHD_destroy_post_processor(parser) == MHD_YES && whole)
		return 0;
	return error_set(err, -EBADMSG, "the form is cut short or malformed, or has over %d parts",
			 MAX_PARTS);
}

void form_free(struct api_request *request)
{
	vec_for_each(part, &request->parts) {
		free(part->name);
		buf_free(&part->content);
	}
	vec_free(&request->parts);
}
