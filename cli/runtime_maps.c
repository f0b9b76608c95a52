#include "runtime_maps.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/map.h"
#include "base/text.h"
#include "languages/runtime_files.h"

#define SEPARATORS  " \t\n!;&|()\"'="
#define SCRIPT_HEAD KIB(16)

static void map_file(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	UNUSED void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
}

/* As a shell would find it, with links followed. NULL if there is none. */
static char *find_program(const char *name)
{
	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "");
	char *rest = folders;

	if (strchr(name, '/'))
		return realpath(name, NULL);
	for (const char *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = xasprintf("%s/%s", *folder ? folder : ".", name);

		if (access(path, X_OK) == 0)
			return realpath(path, NULL);
	}
	return NULL;
}

static void list_libraries(const char *program, struct buf *out)
{
	struct error ignored;
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	child = fork();
	if (child == 0) {
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		execlp("ldd", "ldd", program, NULL);
		_exit(EXIT_FAILURE);
	}
	close(ends[1]);
	if (buf_read_fd(out, ends[0], MIB(1), &ignored) < 0)
		out->size = 0;
	close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
}

/* .NET's chooses among the releases that are installed beside it. */
static void map_dotnet(const char *program)
{
	AUTO_FREE char *pattern = xasprintf("%.*sshared/Microsoft.NETCore.App/*/libcoreclr.so",
					    (int)(path_base(program) - program), program);
	glob_t found = {};

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		map_file(found.gl_pathv[i]);
	globfree(&found);
}

/* Java's launcher loads its runtime itself, from the folder beside its own. */
static void map_runtime(const char *program)
{
	AUTO_FREE char *jvm = xasprintf("%.*s../lib/server/libjvm.so",
					(int)(path_base(program) - program), program);
	AUTO(buf) struct buf libraries = {};
	char *rest;

	map_file(text_equal(path_base(program), "java") ? jvm : program);
	if (text_equal(path_base(program), "dotnet"))
		map_dotnet(program);
	list_libraries(program, &libraries);
	rest = buf_text(&libraries);
	for (const char *word; (word = strsep(&rest, SEPARATORS));)
		if (*word == '/' && looks_like_runtime_file(word))
			map_file(word);
}

/* A script names its interpreter in its first line, or runs one further on. */
static void add_script(const char *name, struct buf *text)
{
	AUTO_FREE char *path = find_program(name);
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	char head[SCRIPT_HEAD] = {};

	if (pread(fd, head, sizeof(head) - 1, 0) > 0 && text_after(head, "#!"))
		buf_printf(text, "%s\n", head);
}

void map_runtimes_of(char *const *words, size_t count)
{
	AUTO(buf) struct buf text = {};
	AUTO(map) struct map tried = {};
	char *rest;

	for (size_t i = 0; i < count; i++) {
		buf_printf(&text, "%s ", words[i]);
		add_script(words[i], &text);
	}
	rest = buf_text(&text);
	for (const char *word; (word = strsep(&rest, SEPARATORS));) {
		AUTO_FREE char *program = looks_like_runtime_file(word) ? find_program(word) : NULL;
		bool is_new = false;

		if (program)
			map_insert(&tried, hash_string(program, 0), &is_new);
		if (is_new)
			map_runtime(program);
	}
}
