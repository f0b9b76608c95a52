/* What an ELF file is, from its headers alone: files are known by content, never by path.
 * The file is untrusted, and is read in bounded pieces, in a worker. */
#pragma once

#include "base/error.h"

#define BUILD_ID_MAX	  32
#define CODE_SEGMENTS_MAX 16

struct build_id {
	char hex[2 * BUILD_ID_MAX + 1]; /* "" for none */
};

struct code_segment {
	uint64_t offset, address, size;
};

struct file_identity {
	/* Equal for files with the same code and the same symbols. Never 0. */
	uint64_t key;
	/* Equal for files with the same code, such as a program and its stripped copy. */
	uint64_t code_key;
	struct build_id build_id; /* GNU's */
	/* In hexadecimal: the build id, else a hash of Go's build id, else one of the content. */
	struct build_id version;
	uint32_t is_program; /* and not a library, even one that can be run */
	/* It starts a .NET program. All of those have one build id, whatever they run. */
	uint32_t is_dotnet_host;
	uint32_t segment_count;
	struct code_segment segments[CODE_SEGMENTS_MAX];
};

/* Where a file says that the rest of its debug information is. Each is "" if it does not say. */
struct debug_links {
	char name[256]; /* .gnu_debuglink */
	uint32_t crc;
	char shared_path[512]; /* .gnu_debugaltlink: what dwz moved out */
	struct build_id shared_id;
};

/* -EBADMSG unless it is a little-endian ELF file. It does not move the descriptor's position. */
MUST_CHECK int file_identify(int fd, struct file_identity *ret, struct error *err);

/* The build id alone, which never needs the content hashed. */
struct build_id file_build_id(int fd);

void file_debug_links(int fd, struct debug_links *ret);

/* For the collector: each mends what a worker has sent, so that it is safe to use, in a path too.
 */
void build_id_check(struct build_id *id);
void file_identity_check(struct file_identity *identity);
void debug_links_check(struct debug_links *links);

/* The code segment that holds a file offset, or NULL. */
const struct code_segment *identity_segment(const struct file_identity *identity, uint64_t offset);
