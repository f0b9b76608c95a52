/* Any bytes, as each sort of push. Running totals that come twice must gain nothing. */
#include "push/counters.h"
#include "push/requests.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int take(UNUSED void *context, struct push *push, struct error *err)
{
	struct budget budget = budget_start(SECOND, MIB(64));
	AUTO(push_content) struct push_content content = {};
	int result = push_read(push, push->profile, 20000 * DAY, &budget, &content, err);
	struct counters counters = {};

	vec_for_each(type, &content.types) {
		if (result < 0)
			break;
		counters_subtract(&counters, 0, type->bucket, 0);
		counters_subtract(&counters, 0, type->bucket, 0);
		vec_for_each(row, &type->bucket->rows)
			if (row->entries.count)
				abort();
		counters_free(&counters);
		counters = (struct counters){};
	}
	return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const formats[] = { "pprof", "lines", "trie", "tree" };
	struct api_request request = { .body = data, .body_size = size, .now = 20000 * DAY };
	AUTO_FREE char *name = xstrndup((const char *)data, size);
	AUTO(push) struct push named = {};
	struct error err;

	if (push_set_name(&named, name, &err) < 0 && !err.message[0])
		abort();
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct api_param params[] = { { "name", "shop" },
					      { "spyName", "nodespy" },
					      { "format", formats[i] } };
		AUTO(push) struct push push = {};

		request.params = (api_param_vec){ params, ARRAY_SIZE(params), ARRAY_SIZE(params) };
		if (ingest_request_read(&request, &push, &err) == 0)
			take(NULL, &push, &err);
	}
	for (int json = 0; json < 2; json++) {
		request.content_type = json ? "application/json" : "application/proto";
		if (pusher_request_read(&request, take, NULL, &err) < 0 && !err.message[0])
			abort();
	}
	return 0;
}
