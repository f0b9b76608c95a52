#include "serve/openapi.h"

/* The compiler does not list this among the dependencies, so mk/daemon.mk does. */
__asm__(".pushsection .rodata\n"
	".globl openapi_document\n"
	".type openapi_document, @object\n"
	"openapi_document:\n"
	".incbin \"daemon/serve/openapi.json\"\n"
	".byte 0\n"
	".size openapi_document, . - openapi_document\n"
	".popsection\n");

static int get_document(UNUSED const struct api *api, UNUSED const struct api_request *request,
			struct api_reply *reply, UNUSED struct error *err)
{
	reply->content_type = "application/json";
	buf_add_text(&reply->body, openapi_document);
	return 0;
}

const struct api_route openapi_routes[] = {
	{ API_GET, "/api/v1/openapi.json", get_document, .access = ACCESS_PUBLIC, .cheap = true },
	{},
};
