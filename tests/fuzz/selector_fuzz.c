/* A selector that parses must say the same once it is written out and parsed again. */
#include "base/clock.h"
#include "base/text.h"
#include "query/selector.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO(selector) struct selector first = {};
	AUTO(selector) struct selector second = {};
	AUTO(labels) struct labels labels = {};
	AUTO(buf) struct buf written = {};
	struct budget budget = budget_start(10 * MILLISECOND, 0);
	struct error err;

	if (selector_parse(&first, text, &err) < 0)
		return 0;
	selector_format(&first, &written);
	if (selector_parse(&second, buf_text(&written), &err) < 0 ||
	    first.matchers.count != second.matchers.count)
		abort();
	for (size_t i = 0; i < first.matchers.count; i++) {
		if (!text_equal(first.matchers.items[i].value, second.matchers.items[i].value))
			abort();
		labels_set(&labels, first.matchers.items[i].name, text);
	}
	if (selector_matches(&first, &labels, &budget, &err) < 0 && !err.message[0])
		abort();
	return 0;
}
