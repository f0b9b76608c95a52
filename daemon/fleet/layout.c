#include "fleet/layout.h"

#include <inttypes.h>

#define RECORD_COLUMNS                                                                   \
	"step UInt32, start UInt64, store UInt64, id UInt64, version UInt64, "           \
	"record UInt64, imported UInt8, late UInt8, thinned UInt8, first_start UInt64, " \
	"last_start UInt64, end_time UInt64, covered UInt64, sample_count UInt64, "      \
	"lost_labels UInt64, span_starts Array(UInt64), span_ends Array(UInt64), "       \
	"loss_causes Array(String), loss_counts Array(UInt64), host String, retained Date"

#define RELEASE_COLUMNS                                                                     \
	"service String, release String, store UInt64, version UInt64, first_seen UInt64, " \
	"last_seen UInt64, nanoseconds Float64, sample_count UInt64"

#define HOST_COLUMNS                                                                        \
	"store UInt64, uuid String, host String, daemon_version String, collecting UInt8, " \
	"heartbeat UInt32, shipped UInt64, behind UInt64, oldest UInt64, newest UInt64"

#define FRAME_COLUMNS \
	"frame UInt64, name String, kind UInt8, module String, file String, line UInt32"

#define HEARD ", heard DateTime DEFAULT now()"

/* clang-format off */
const struct layout layouts[LAYOUT_COUNT] = { {
	.format = 1,
	.tables = {
		[TABLE_RECORDS] = {
			"records", RECORD_COLUMNS,
			"", "step, start, store, id", "version", "store", 8192 },
		[TABLE_SAMPLES] = {
			"samples",
			"step UInt32, start UInt64, kind UInt8, service String, record UInt64, "
			"position UInt32, store UInt64, first_start UInt64, end_time UInt64, "
			"active UInt64, thinned UInt8, period UInt64, label_names Array(String), "
			"label_values Array(String), nanoseconds UInt64, sample_count UInt64, "
			"stack_ids Array(UInt64), stack_nanoseconds Array(UInt64), "
			"stack_samples Array(UInt64)",
			"", "step, start, kind, service, record, position", "expires", "store", 256 },
		[TABLE_STACKS] = {
			"stacks", "stack UInt64, frame_ids Array(UInt64)",
			"", "expires, stack", "", "stack", 256 },
		[TABLE_FRAMES] = {
			"frames", FRAME_COLUMNS, "", "expires, frame", "", "frame", 1024 },
		[TABLE_RELEASES] = {
			"releases", RELEASE_COLUMNS,
			"", "service, release, store", "version", "store", 8192 },
		[TABLE_HOSTS] = { "hosts", HOST_COLUMNS, HEARD, "store", "heard", "store", 1024 },
	},
	.kind = "if(kind = 1, 'cpu', 'offcpu')",
	.unit = "'ns'",
	.host = "label_values[indexOf(label_names, 'host')]",
	.weight = "nanoseconds",
	.events = "toUInt64(step * 0)",
	.stack_weights = "stack_nanoseconds",
	.stack_events = "arrayMap(x -> toUInt64(x * 0), stack_samples)",
	.stack_lines = "arrayMap(x -> substring(toString(x), 100), stack_ids)",
	.record_extras = "toUInt8(0), emptyArrayString(), emptyArrayString()",
	.frame_extras = "toUInt32(0) AS root, toUInt32(0) AS twin",
	/* Only data from the future shows that such a host's clock is wrong. */
	.host_extras = "toUInt64(0) AS run, toInt64(collecting * greatest(toInt64(newest) -"
		       " toInt64(toUInt32(heard)) * 1000000000, toInt64(0))) AS clock_offset,"
		       " toUInt64(0) AS former, toUInt64(0) AS parted",
}, {
	.format = 2,
	/* All of a store's rows go to one shard, which thus needs no other to describe them. */
	.tables = {
		[TABLE_RECORDS] = {
			"records_2",
			RECORD_COLUMNS ", deleted UInt8, folded_kinds Array(String), "
			"folded_labels Array(String)",
			"", "imported, step, start, store, id", "version", "store", 8192 },
		/* Small granules let a read of one host skip most of each service's rows. */
		[TABLE_SAMPLES] = {
			"samples_2",
			"step UInt32, start UInt64, kind_key UInt64, kind String, unit String, "
			"service String, host String, store UInt64, record UInt64, position UInt32, "
			"first_start UInt64, end_time UInt64, active UInt64, thinned UInt8, "
			"period UInt64, series UInt64, snapshots UInt32, label_names Array(String), "
			"label_values Array(String), weight UInt64, sample_count UInt64, "
			"event_count UInt64, stack_ids Array(UInt64), stack_weights Array(UInt64), "
			"stack_samples Array(UInt64), stack_events Array(UInt64), "
			"stack_lines Array(String)",
			"", "step, start, kind_key, service, store, record, position", "expires",
			"store", 64 },
		[TABLE_STACKS] = {
			"stacks_2", "stack UInt64, frame_ids Array(UInt64), store UInt64",
			"", "expires, stack", "", "store", 256 },
		[TABLE_FRAMES] = {
			"frames_2",
			FRAME_COLUMNS ", root UInt32, twin UInt32, store UInt64",
			"", "expires, frame", "", "store", 1024 },
		[TABLE_EPISODES] = {
			"episodes_2",
			"type String, start UInt64, store UInt64, id UInt64, step UInt32, "
			"version UInt64, duration UInt64, sort UInt64, tid UInt32, "
			"occurrences UInt32, label_set UInt64, label_names Array(String), "
			"label_values Array(String), story String",
			"", "type, start, store, id, step", "version", "store", 1024 },
		[TABLE_KINDS] = {
			"kinds_2", "kind String, unit String, store UInt64",
			"", "kind, unit", "", "store", 1024 },
		[TABLE_RELEASES] = {
			"releases_2", RELEASE_COLUMNS,
			"", "service, release, store", "version", "store", 8192 },
		[TABLE_HOSTS] = {
			"hosts_2",
			HOST_COLUMNS ", run UInt64, clock_offset Int64, former UInt64, parted UInt64",
			HEARD, "store, run", "heard", "store", 1024 },
	},
	.kind = "kind",
	.unit = "unit",
	.host = "host",
	.weight = "weight",
	.events = "event_count",
	.stack_weights = "stack_weights",
	/* The array is empty in a row that has no events. */
	.stack_events = "arrayResize(stack_events, length(stack_ids))",
	.stack_lines = "stack_lines",
	.record_extras = "deleted, folded_kinds, folded_labels",
	.frame_extras = "root, twin",
	.host_extras = "run, clock_offset, former, parted",
} };
/* clang-format on */

void layout_add_kind_test(const struct layout *layout, const struct kind *kind, struct buf *sql)
{
	if (layout->format == 1)
		buf_printf(sql, "kind = %d", kind == KIND_CPU ? 1 : kind == KIND_OFFCPU ? 2 : 0);
	else
		buf_printf(sql, "kind_key = %" PRIu64, kind_hash(kind));
}

void layouts_add_union(struct layout_list list,
		       void (*add)(const struct layout *layout, const void *context,
				   struct buf *sql),
		       const void *context, struct buf *sql)
{
	vec_for_each(layout, &list) {
		if (layout != list.items)
			buf_add_text(sql, " UNION ALL ");
		add(layout, context, sql);
	}
}
