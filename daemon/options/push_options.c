#include "options/push_options.h"

#include "base/text.h"
#include "push/scrape_target.h"

/* One that is named twice would be counted twice. */
int add_scrape(UNUSED const struct option_spec *spec, void *field, const char *text,
	       struct error *err)
{
	AUTO(scrape_target) struct scrape_target target = {};
	text_vec *scrapes = field;

	if (scrape_target_parse(text, &target, err) < 0)
		return -EINVAL;
	vec_for_each(earlier, scrapes) {
		AUTO(scrape_target) struct scrape_target other = {};

		if (scrape_target_parse(*earlier, &other, err) == 0 &&
		    text_equal(other.url, target.url))
			return error_set(err, -EINVAL, "%s is named twice", target.shown);
	}
	vec_push(scrapes, xstrdup(text));
	return 0;
}

static int set_pushed_cpu(UNUSED const struct option_spec *spec, void *field, const char *text,
			  struct error *err)
{
	static const char *const names[] = { "auto", "apart", "together" };

	for (enum pushed_cpu choice = 0; choice < ARRAY_SIZE(names); choice++) {
		if (strcasecmp(text, names[choice]) == 0) {
			*(enum pushed_cpu *)field = choice;
			return 0;
		}
	}
	return error_set(err, -EINVAL, "'%s' is not auto, apart or together", text);
}

const struct option_type as_pushed_cpu = { set_pushed_cpu, NULL, false };
