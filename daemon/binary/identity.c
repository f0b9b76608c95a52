#include "binary/identity.h"

#include <elf.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "base/map.h"
#include "base/text.h"

#define MAX_HEADERS    256
#define PIECE	       KIB(64)
#define HASHED_PIECES  1024 /* a larger file is hashed in part */
#define HASHED_NAMES   MIB(16)
#define SEARCHED_DATA  KIB(256)
#define NT_GO_BUILD_ID 4

/* An ELF file of either class, with the fields that are used here widened. */
struct elf_headers {
	int fd;
	bool wide;
	uint64_t segments_at, sections_at;
	uint16_t type, segment_count, section_count, names_section;
};

struct elf_notes {
	struct build_id gnu;
	uint64_t go_hash;
};

static struct cursor read_at(int fd, uint64_t offset, void *into, size_t size)
{
	ssize_t got = offset <= INT64_MAX ? pread(fd, into, size, (off_t)offset) : 0;

	return cursor_over(into, MAX(got, 0));
}

static uint64_t read_word(const struct elf_headers *elf, struct cursor *cursor)
{
	return elf->wide ? cursor_u64(cursor) : cursor_u32(cursor);
}

static bool read_headers(int fd, struct elf_headers *elf)
{
	uint8_t bytes[sizeof(Elf64_Ehdr)];
	struct cursor cursor = read_at(fd, 0, bytes, sizeof(bytes));

	if (!cursor_take(&cursor, offsetof(Elf64_Ehdr, e_entry)) ||
	    memcmp(bytes, ELFMAG, SELFMAG) != 0 || bytes[EI_DATA] != ELFDATA2LSB)
		return false;
	*elf = (struct elf_headers){ .fd = fd, .wide = bytes[EI_CLASS] == ELFCLASS64 };
	memcpy(&elf->type, bytes + offsetof(Elf64_Ehdr, e_type), sizeof(elf->type));
	read_word(elf, &cursor); /* e_entry */
	elf->segments_at = read_word(elf, &cursor);
	elf->sections_at = read_word(elf, &cursor);
	cursor_take(&cursor, 8); /* e_flags, e_ehsize, e_phentsize */
	elf->segment_count = cursor_u16(&cursor);
	cursor_u16(&cursor); /* e_shentsize */
	elf->section_count = cursor_u16(&cursor);
	elf->names_section = cursor_u16(&cursor);
	return !cursor.failed;
}

static bool read_segment(const struct elf_headers *elf, size_t index, Elf64_Phdr *ret)
{
	uint8_t bytes[sizeof(Elf64_Phdr)];
	size_t size = elf->wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	struct cursor cursor = read_at(elf->fd, elf->segments_at + index * size, bytes, size);

	ret->p_type = cursor_u32(&cursor);
	if (elf->wide)
		ret->p_flags = cursor_u32(&cursor);
	ret->p_offset = read_word(elf, &cursor);
	ret->p_vaddr = read_word(elf, &cursor);
	ret->p_paddr = read_word(elf, &cursor);
	ret->p_filesz = read_word(elf, &cursor);
	ret->p_memsz = read_word(elf, &cursor);
	if (!elf->wide)
		ret->p_flags = cursor_u32(&cursor);
	ret->p_align = read_word(elf, &cursor);
	return !cursor.failed;
}

static bool read_section(const struct elf_headers *elf, size_t index, Elf64_Shdr *ret)
{
	uint8_t bytes[sizeof(Elf64_Shdr)];
	size_t size = elf->wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	struct cursor cursor = read_at(elf->fd, elf->sections_at + index * size, bytes, size);

	ret->sh_name = cursor_u32(&cursor);
	ret->sh_type = cursor_u32(&cursor);
	ret->sh_flags = read_word(elf, &cursor);
	ret->sh_addr = read_word(elf, &cursor);
	ret->sh_offset = read_word(elf, &cursor);
	ret->sh_size = read_word(elf, &cursor);
	ret->sh_link = cursor_u32(&cursor);
	return !cursor.failed && index < MIN(elf->section_count, MAX_HEADERS);
}

static struct build_id to_build_id(struct cursor bytes)
{
	struct build_id id = {};

	for (size_t i = 0; i < BUILD_ID_MAX && cursor_left(&bytes) > 0; i++)
		snprintf(id.hex + 2 * i, 3, "%02x", cursor_u8(&bytes));
	return id;
}

static void skip_padding(struct cursor *cursor, size_t alignment)
{
	cursor_take(cursor, MIN(-cursor_offset(cursor) % alignment, cursor_left(cursor)));
}

static void read_notes(int fd, uint64_t offset, uint64_t size, size_t alignment,
		       struct elf_notes *notes)
{
	uint8_t bytes[2048];
	struct cursor cursor = read_at(fd, offset, bytes, MIN(size, sizeof(bytes)));

	while (cursor_left(&cursor) > 0) {
		uint32_t name_size = cursor_u32(&cursor);
		uint32_t content_size = cursor_u32(&cursor);
		uint32_t type = cursor_u32(&cursor);
		const char *name = cursor_take(&cursor, name_size);
		struct cursor content;

		skip_padding(&cursor, alignment);
		content = cursor_slice(&cursor, content_size);
		skip_padding(&cursor, alignment);
		if (cursor.failed || name_size != 4)
			continue;
		if (type == NT_GNU_BUILD_ID && memcmp(name, "GNU", 4) == 0 && content_size >= 2)
			notes->gnu = to_build_id(content);
		/* A short one is a constant, such as the "redacted" that Bazel sets. */
		if (type == NT_GO_BUILD_ID && memcmp(name, "Go\0", 4) == 0 && content_size >= 32)
			notes->go_hash = hash_bytes(content.at, content_size, 0);
	}
}

/* Go's linker leaves its GNU note out of the segments, and dwz's files have no segments. */
static struct elf_notes find_notes(const struct elf_headers *elf)
{
	struct elf_notes notes = {};
	Elf64_Phdr segment;
	Elf64_Shdr section;

	for (size_t i = 0; i < MIN(elf->segment_count, MAX_HEADERS); i++)
		if (read_segment(elf, i, &segment) && segment.p_type == PT_NOTE)
			read_notes(elf->fd, segment.p_offset, segment.p_filesz,
				   segment.p_align == 8 ? 8 : 4, &notes);
	for (size_t i = 0; !*notes.gnu.hex && read_section(elf, i, &section); i++)
		if (section.sh_type == SHT_NOTE)
			read_notes(elf->fd, section.sh_offset, section.sh_size, 4, &notes);
	return notes;
}

static uint64_t hash_piece(int fd, uint64_t offset, size_t size, uint64_t seed)
{
	AUTO_FREE void *bytes = xmalloc(PIECE);
	struct cursor piece = read_at(fd, offset, bytes, MIN(size, PIECE));

	return hash_bytes(piece.at, cursor_left(&piece), seed);
}

/* Where pieces are skipped the time is hashed too: better two ids for one file than one for two. */
static uint64_t hash_content(int fd, const struct stat *status)
{
	uint64_t size = status->st_size;
	uint64_t stride = MAX(PIECE, size / HASHED_PIECES);
	uint64_t hash =
		stride > PIECE ? hash_bytes(&status->st_mtim, sizeof(status->st_mtim), size) : 0;

	for (uint64_t offset = 0; offset < size; offset += stride)
		hash = hash_piece(fd, offset, PIECE, hash);
	return hash;
}

/* Some builds give every file one build id, so a little code is hashed too. It is taken from the
 * middle, since a segment may start with the ELF header, which strip rewrites. */
static uint64_t make_code_key(int fd, const struct file_identity *identity)
{
	uint64_t key = hash_string(identity->version.hex, 0);

	for (uint32_t i = 0; i < identity->segment_count; i++) {
		const struct code_segment *segment = &identity->segments[i];

		key = hash_bytes(segment, sizeof(*segment), key);
		key = hash_piece(fd, segment->offset + segment->size / 2,
				 MIN(segment->size / 2, KIB(4)), key);
	}
	return key;
}

/* GNU ld leaves the symbol table out of the build id, so renaming a function does not change it. */
static uint64_t hash_symbol_names(const struct elf_headers *elf, uint64_t hash)
{
	Elf64_Shdr section, names;

	for (size_t i = 0; read_section(elf, i, &section); i++) {
		if (section.sh_type != SHT_SYMTAB || !read_section(elf, section.sh_link, &names))
			continue;
		for (uint64_t at = 0; at < MIN(names.sh_size, HASHED_NAMES); at += PIECE)
			hash = hash_piece(elf->fd, names.sh_offset + at, names.sh_size - at, hash);
		return hash + names.sh_size;
	}
	return hash;
}

/* Linkers leave room for a debugger's hook only in a program. */
static bool has_debugger_hook(const struct elf_headers *elf, const Elf64_Phdr *dynamic)
{
	uint8_t bytes[KIB(4)];
	struct cursor entries =
		read_at(elf->fd, dynamic->p_offset, bytes, MIN(dynamic->p_filesz, sizeof(bytes)));

	for (uint64_t tag; (tag = read_word(elf, &entries)) != DT_NULL; read_word(elf, &entries))
		if (tag == DT_DEBUG)
			return true;
	return false;
}

/* The .NET SDK finds this in a host's data, to note where a single-file program's assemblies are.
 */
static bool has_bundle_mark(int fd, const Elf64_Phdr *segment)
{
	static const char mark[] =
		"\x8b\x12\x02\xb9\x6a\x61\x20\x38\x72\x7b\x93\x02\x14\xd7\xa0\x32";
	AUTO_FREE void *bytes = xmalloc(SEARCHED_DATA);
	struct cursor data =
		read_at(fd, segment->p_offset, bytes, MIN(segment->p_filesz, SEARCHED_DATA));

	return memmem(data.at, cursor_left(&data), mark, strlen(mark));
}

int file_identify(int fd, struct file_identity *ret, struct error *err)
{
	struct file_identity identity = {};
	struct elf_headers elf;
	struct elf_notes notes;
	struct stat status;
	Elf64_Phdr segment;

	if (fstat(fd, &status) < 0)
		return error_errno(err, "cannot examine the file");
	if (!S_ISREG(status.st_mode) || !read_headers(fd, &elf))
		return error_set(err, -EBADMSG, "not a little-endian ELF file");
	for (size_t i = 0; i < MIN(elf.segment_count, MAX_HEADERS); i++) {
		if (!read_segment(&elf, i, &segment))
			return error_set(err, -EBADMSG,
					 "the ELF file's program headers are cut short");
		if (elf.type == ET_EXEC ||
		    (segment.p_type == PT_DYNAMIC && has_debugger_hook(&elf, &segment)))
			identity.is_program = true;
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W))
			identity.is_dotnet_host |= has_bundle_mark(fd, &segment);
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    identity.segment_count < CODE_SEGMENTS_MAX)
			identity.segments[identity.segment_count++] =
				(struct code_segment){ segment.p_offset, segment.p_vaddr,
						       segment.p_filesz };
	}
	notes = find_notes(&elf);
	identity.build_id = identity.version = notes.gnu;
	if (!*identity.version.hex)
		snprintf(identity.version.hex, sizeof(identity.version.hex), "%016llx",
			 (unsigned long long)(notes.go_hash ?: hash_content(fd, &status)));
	identity.code_key = make_code_key(fd, &identity);
	identity.key = hash_symbol_names(&elf, identity.code_key) ?: 1;
	*ret = identity;
	return 0;
}

struct build_id file_build_id(int fd)
{
	struct elf_headers elf;

	return read_headers(fd, &elf) ? find_notes(&elf).gnu : (struct build_id){};
}

static void read_link(int fd, const Elf64_Shdr *section, bool shared, struct debug_links *links)
{
	uint8_t bytes[1024];
	struct cursor cursor =
		read_at(fd, section->sh_offset, bytes, MIN(section->sh_size, sizeof(bytes)));
	const char *name = cursor_string(&cursor);

	if (shared) {
		snprintf(links->shared_path, sizeof(links->shared_path), "%s", name);
		links->shared_id = to_build_id(cursor);
		return;
	}
	skip_padding(&cursor, 4);
	links->crc = cursor_u32(&cursor);
	if (!cursor.failed)
		snprintf(links->name, sizeof(links->name), "%s", path_base(name));
}

/* A stripped file keeps its link to dwz's file, but has no DWARF that would need it. */
void file_debug_links(int fd, struct debug_links *ret)
{
	struct elf_headers elf;
	Elf64_Shdr names, section, shared = {};
	bool has_dwarf = false;

	*ret = (struct debug_links){};
	if (!read_headers(fd, &elf) || !read_section(&elf, elf.names_section, &names))
		return;
	for (size_t i = 0; read_section(&elf, i, &section); i++) {
		char bytes[32];
		struct cursor cursor =
			read_at(fd, names.sh_offset + section.sh_name, bytes, sizeof(bytes));
		const char *name = section.sh_type == SHT_NOBITS ? "" : cursor_string(&cursor);

		has_dwarf |= text_ends_with(name, "debug_info");
		if (text_equal(name, ".gnu_debugaltlink"))
			shared = section;
		else if (text_equal(name, ".gnu_debuglink"))
			read_link(fd, &section, false, ret);
	}
	if (has_dwarf && shared.sh_size)
		read_link(fd, &shared, true, ret);
}

void build_id_check(struct build_id *id)
{
	id->hex[sizeof(id->hex) - 1] = '\0';
	id->hex[strspn(id->hex, "0123456789abcdef")] = '\0';
}

void file_identity_check(struct file_identity *identity)
{
	build_id_check(&identity->build_id);
	build_id_check(&identity->version);
	identity->segment_count = MIN(identity->segment_count, CODE_SEGMENTS_MAX);
}

void debug_links_check(struct debug_links *links)
{
	links->name[sizeof(links->name) - 1] = '\0';
	links->name[strcspn(links->name, "/")] = '\0';
	links->shared_path[sizeof(links->shared_path) - 1] = '\0';
	build_id_check(&links->shared_id);
}

const struct code_segment *identity_segment(const struct file_identity *identity, uint64_t offset)
{
	for (uint32_t i = 0; i < identity->segment_count; i++)
		if (offset - identity->segments[i].offset < identity->segments[i].size)
			return &identity->segments[i];
	return NULL;
}
