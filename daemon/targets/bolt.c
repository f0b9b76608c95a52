/* The file is an array of pages. Each bucket is a B+tree, whose leaves hold values and further
 * buckets. The first two pages take turns at naming the root bucket's page. */
#include "targets/bolt.h"

#include <unistd.h>

#include "base/cursor.h"

#define MAGIC	0xed0cdaed
#define VERSION 2

#define BRANCH_PAGE 1
#define LEAF_PAGE   2

#define MAX_NODE  MIB(8)
#define MAX_DEPTH 16
#define TRIES	  3 /* a page can be used again while it is being read */

struct bolt_header {
	uint64_t page;
	uint16_t flags, count;
	uint32_t more_pages;
};

struct bolt_meta {
	struct bolt_header header;
	uint32_t magic, version, page_size, flags;
	uint64_t root, sequence, free_list, pages, transaction;
};

struct bolt {
	int fd;
	uint32_t page_size;
	struct buf node; /* the last that was read */
};

static bool read_meta(int fd, off_t offset, struct bolt_meta *ret)
{
	return pread(fd, ret, sizeof(*ret), offset) == sizeof(*ret) && ret->magic == MAGIC &&
	       ret->version == VERSION && ret->page_size >= sizeof(*ret);
}

static bool read_node(struct bolt *bolt, uint64_t page, struct cursor *ret)
{
	off_t offset = (off_t)(page * bolt->page_size);
	struct bolt_header header;
	uint64_t size;

	if (pread(bolt->fd, &header, sizeof(header), offset) != sizeof(header) ||
	    header.page != page)
		return false;
	size = (header.more_pages + 1ULL) * bolt->page_size;
	if (size > MAX_NODE ||
	    pread(bolt->fd, buf_reserve(&bolt->node, size), size, offset) != (ssize_t)size)
		return false;
	*ret = cursor_over(bolt->node.data, size);
	return true;
}

/* Reads an element's position and size of its key. Gives a cursor at that key, in `data`, and
 * returns how it compares with the wanted one. */
static int compare_key(struct cursor *node, size_t element, const char *key, struct cursor *data)
{
	uint64_t position = cursor_u32(node);
	size_t size = cursor_u32(node);
	const void *found;

	*data = *node;
	cursor_seek(data, element + position);
	found = cursor_take(data, size);
	if (!found)
		return 1;
	return memcmp(found, key, MIN(size, strlen(key))) ?: COMPARE(size, strlen(key));
}

/* The page of the last child that starts at or before the key; 0 if there is none. */
static uint64_t search_branch(struct cursor node, size_t count, const char *key)
{
	uint64_t page = 0;
	struct cursor data;

	while (count-- && compare_key(&node, cursor_offset(&node), key, &data) <= 0)
		page = cursor_u64(&node);
	return page;
}

static bool search_leaf(struct cursor node, size_t count, const char *key, struct cursor *value)
{
	while (count-- && !node.failed) {
		size_t element = cursor_offset(&node);
		struct cursor data;
		uint32_t size;
		int order;

		cursor_u32(&node); /* whether the value is a bucket */
		order = compare_key(&node, element, key, &data);
		size = cursor_u32(&node);
		if (order == 0) {
			*value = cursor_slice(&data, size);
			return !value->failed;
		}
	}
	return false;
}

/* Replaces a bucket by the key's value in it. A small bucket has no page: its leaf follows. */
static bool descend(struct bolt *bolt, struct cursor *bucket, const char *key)
{
	uint64_t page = cursor_u64(bucket);
	struct bolt_header header;
	struct cursor node;

	cursor_u64(bucket); /* its sequence */
	node = cursor_slice(bucket, cursor_left(bucket));
	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		if (page && !read_node(bolt, page, &node))
			return false;
		cursor_read(&node, &header, sizeof(header));
		if (header.flags == LEAF_PAGE)
			return search_leaf(node, header.count, key, bucket);
		page = header.flags == BRANCH_PAGE ? search_branch(node, header.count, key) : 0;
		if (!page)
			return false;
	}
	return false;
}

static bool find_once(struct bolt *bolt, const char *const *keys, struct buf *out)
{
	struct bolt_meta meta, other;
	struct cursor value;

	if (!read_meta(bolt->fd, 0, &meta))
		return false;
	if (read_meta(bolt->fd, meta.page_size, &other) && other.transaction > meta.transaction)
		meta = other;
	bolt->page_size = meta.page_size;
	value = cursor_over(&meta.root, sizeof(meta.root) + sizeof(meta.sequence));
	for (; *keys; keys++)
		if (!descend(bolt, &value, *keys))
			return false;
	buf_add(out, value.at, cursor_left(&value));
	return true;
}

bool bolt_find(int fd, const char *const *keys, struct buf *out)
{
	struct bolt bolt = { .fd = fd };
	bool found = false;

	for (int i = 0; i < TRIES && !found; i++)
		found = find_once(&bolt, keys, out);
	buf_free(&bolt.node);
	return found;
}
