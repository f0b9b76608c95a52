#include "test.h"

#include <sys/socket.h>

#include "collect/channel.h"
#include "profile/codec.h"

static void connect_pair(struct channel **sender, struct channel **receiver)
{
	int fds[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
	*sender = channel_new(fds[0], MIB(4));
	*receiver = channel_new(fds[1], MIB(4));
}

static void a_stalled_peer_costs_whole_messages_and_never_blocks(void **state)
{
	AUTO(channel) struct channel *sender = NULL;
	AUTO(channel) struct channel *receiver = NULL;
	AUTO_FREE char *payload = xcalloc(1, MIB(1));
	struct error err = {};
	struct message message;
	char sent = 0;

	connect_pair(&sender, &receiver);
	while (channel_send(sender, MESSAGE_BUCKET, payload, MIB(1), &err) == 0)
		payload[0] = ++sent;
	assert_int_equal(err.code, -ENOBUFS);
	assert_in_range(sent, 3, 5);
	for (char received = 0; received < sent;) {
		assert_ok(channel_flush(sender, 0, &err), &err);
		if (channel_receive(receiver, &message, &err) == 1) {
			assert_int_equal(cursor_left(&message.payload), MIB(1));
			assert_int_equal(cursor_u8(&message.payload), received++);
		}
	}
	channel_free(MOVE(sender));
	assert_int_equal(channel_receive(receiver, &message, &err), -EPIPE);
}

static void a_bucket_survives_its_encoding_and_a_cut_one_is_refused(void **state)
{
	AUTO(bucket) struct bucket *bucket = bucket_new(20 * SECOND, 10 * SECOND);
	AUTO(bucket) struct bucket *copy = NULL;
	AUTO(labels) struct labels labels = {};
	AUTO(buf) struct buf bytes = {};
	struct frame frame = { .name = "main", .file = "a.c", .line = 7 };
	uint32_t node = profile_child(bucket->stacks, 0, profile_frame(bucket->stacks, &frame));
	struct error err = {};

	labels_set(&labels, "service", "api");
	bucket_add(bucket, bucket_row(bucket, KIND_OFFCPU, &labels, 100),
		   (struct bucket_entry){ node, 3, 250 });
	bucket_add_loss(bucket, "map_full", 9);
	bucket_encode(bucket, &bytes);

	for (size_t size = 0; size < bytes.size; size++)
		assert_int_equal(bucket_decode(bytes.data, size, &copy, &err), -EBADMSG);
	assert_ok(bucket_decode(bytes.data, bytes.size, &copy, &err), &err);
	assert_int_equal(copy->start, 20 * SECOND);
	assert_int_equal(copy->losses.items[0].count, 9);
	assert_int_equal(copy->rows.items[0].kind, KIND_OFFCPU);
	assert_string_equal(labels_get(&copy->rows.items[0].labels, "service"), "api");
	assert_int_equal(copy->rows.items[0].entries.items[0].weight, 250);
	assert_string_equal(profile_node_frame(copy->stacks, node)->file, "a.c");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stalled_peer_costs_whole_messages_and_never_blocks),
		cmocka_unit_test(a_bucket_survives_its_encoding_and_a_cut_one_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
