/* Compares two profiles made of the input's bytes, over a few awkward names, in every format. */
#include <jansson.h>
#include <math.h>

#include "api/diff_reply.h"
#include "base/cursor.h"

static const char *const names[] = { "a",	 "b",	      "c",	   "d",
				     "a.isra.0", "z.so+0x10", "z.so+0x20", "<\xff|`" };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_stack(struct cursor *input, struct side sides[SIDES])
{
	uint8_t head = cursor_u8(input), parts = cursor_u8(input);
	uint16_t frames = cursor_u16(input);
	struct side *side = &sides[head & 1];
	double count = pow(1.06, cursor_u8(input));
	struct side_entry entry = { .part = { parts % side->parts[CUT_TIME],
					      parts / 16 % side->parts[CUT_HOST] },
				    .amount = { count * (1 + (head >> 4)), ceil(count) } };

	for (int depth = head >> 1 & 7; depth > 0; depth--, frames /= ARRAY_SIZE(names)) {
		struct frame frame = { .name = names[frames % ARRAY_SIZE(names)] };

		entry.node = profile_child(side->stacks, entry.node,
					   profile_frame(side->stacks, &frame));
	}
	amount_add(&side->total, entry.amount);
	vec_push(&side->entries, entry);
}

static void write_all(const struct diff *diff)
{
	struct reply_header header = { .unit = UNIT_NANOSECONDS,
				       .extent = &diff->pair.sides[BASE].extent };
	struct error err;

	for (int i = 0; i < 4; i++) {
		AUTO(api_reply) struct api_reply reply = {};
		struct diff_format format = { .format = i, .view = -1, .limit = 0.05 };
		json_auto_t *parsed = NULL;

		if (diff_write_reply(diff, (struct reply_header[]){ header, header }, &format,
				     &reply, &err) < 0)
			abort();
		if (i == 0 && !(parsed = json_loadb(reply.body.data, reply.body.size,
						    JSON_DECODE_INT_AS_REAL, NULL)))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	AUTO(diff) struct diff diff = {};
	struct error err;

	for (int i = 0; i < SIDES; i++) {
		uint8_t shape = cursor_u8(&input);

		diff.pair.sides[i] =
			(struct side){ .name = xstrdup("side"),
				       .stacks = profile_new(UNIT_NANOSECONDS),
				       .parts = { 1 + shape % MAX_PARTS, 1 + shape / 64 },
				       .work = shape & 16 };
	}
	while (cursor_left(&input))
		add_stack(&input, diff.pair.sides);
	if (diff_run(&diff, NULL, &err) < 0)
		abort();
	vec_for_each(finding, &diff.findings)
		if (!isfinite(finding->cost) ||
		    (finding->status == CAUSE_CHANGED && !(finding->low <= finding->high)))
			abort();
	write_all(&diff);
	return 0;
}
