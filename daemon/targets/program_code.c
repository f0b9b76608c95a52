#include "targets/program_code.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "targets/code_tree.h"
#include "targets/launch.h"
#include "targets/php_project.h"

#define ANY_DEPTH 24
/* A hash is used again for this many times as long as it took to make. */
#define KEPT_FOR 100
/* Likewise for code that is looked at again for as long as it runs. */
#define WATCHED_KEPT_FOR 1000
/* A deploy may still be copying files until they have been left alone for this long. */
#define DEPLOY_SETTLES_IN (3 * SECOND)

/* A script in one of these belongs to the project above. */
#define PROJECT_FILES "package.json pyproject.toml setup.py"

/* A file, or the files with `endings` in a folder. */
struct code_source {
	char *path;
	const char *endings;
	int depth;
};

struct code_search {
	const struct interpreter *interpreter;
	struct launch launch;
	char *served; /* the project of a PHP worker */
	VEC(struct code_source) sources;
};

struct interpreter {
	const char *name; /* of its executable, without any version at the end */
	void (*find_code)(struct code_search *search);
	const char *endings; /* of its code, and of the files that pin its dependencies */
	const char *skipped; /* folders of packages, and of code that the program generates */
	bool reloads;	     /* it runs new code with no restart */
};

/* Takes the path over, unless it is NULL. */
static void add_source(struct code_search *search, char *path, const char *endings, int depth)
{
	if (path)
		vec_push(&search->sources, { path, endings, depth });
}

static char *parent_of(const char *path)
{
	return xstrndup(path, MAX(path_base(path) - path - 1, 1));
}

static bool holds(const struct code_search *search, const char *folder, const char *names)
{
	AUTO_FREE char *list = xstrdup(names);
	char *rest = list;

	for (const char *name; (name = strsep(&rest, " "));) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
		AUTO_JOB_CLOSE int fd = locate_regular_no_link(&search->launch.vantage, path);

		if (fd >= 0)
			return true;
	}
	return false;
}

/* Takes the folder over. It climbs out of a Python package, and out of dist/ and the like. */
static void add_project(struct code_search *search, char *folder)
{
	while (folder && folder[1]) {
		char *parent = parent_of(folder);

		if (!holds(search, folder, "__init__.py") &&
		    (holds(search, folder, PROJECT_FILES) ||
		     !holds(search, parent, PROJECT_FILES) ||
		     !text_lists("src lib dist build out app bin", ' ', path_base(folder)))) {
			free(parent);
			break;
		}
		free(folder);
		folder = parent;
	}
	if (folder && folder_is_shared(folder))
		free(folder);
	else
		add_source(search, folder, search->interpreter->endings, ANY_DEPTH);
}

static bool is_installed(const struct code_search *search, const char *script)
{
	AUTO_FREE char *folder = parent_of(script);
	AUTO_FREE char *above = parent_of(folder);

	return strstr(script, "/node_modules/") || strstr(script, "-packages/") ||
	       text_after(script, "/usr/share/nodejs/") ||
	       (text_lists(COMMAND_FOLDERS, ' ', path_base(folder)) &&
		!holds(search, above, PROJECT_FILES));
}

static void find_scripts(struct code_search *search)
{
	const struct launch *launch = &search->launch;
	char *script = launch_find_script(launch);
	const char *chosen = launch_option(launch, "--chdir --pythonpath --app-dir");

	if (!script && launch_option(launch, "-c -e -p") && !launch_option(launch, "-m"))
		return;
	add_source(search, script, NULL, 0);
	if (script && !is_installed(search, script))
		add_project(search, parent_of(script));
	else
		add_project(search, (chosen ? launch_find_folder(launch, chosen) : NULL) ?:
					    launch_find_folder(launch, "."));
}

/* pip leaves a RECORD with a checksum of each file that it installs, the program's own too. */
static void find_python(struct code_search *search)
{
	const char *command;

	find_scripts(search);
	if (!search->launch.arguments.count)
		return;
	command = search->launch.arguments.items[0];

	AUTO_FREE char *library =
		strchr(command, '/') && !text_after(command, "/usr/bin/") ?
			xasprintf("%.*s../lib", (int)(path_base(command) - command), command) :
			xstrdup("/usr/local/lib");

	if (search->sources.count || launch_option(&search->launch, "-m"))
		add_source(search, launch_find_folder(&search->launch, library), "RECORD", 3);
}

static void add_class_path(struct code_search *search, const char *text)
{
	const struct launch *launch = &search->launch;
	AUTO_FREE char *list = xstrdup(text);
	char *rest = list;

	for (char *item; (item = strsep(&rest, ":"));) {
		bool all_jars = text_ends_with(item, "*");
		char *folder;

		item[strlen(item) - all_jars] = '\0';
		folder = launch_find_folder(launch, item);
		if (folder)
			add_source(search, folder, all_jars ? ".jar" : search->interpreter->endings,
				   all_jars || folder_is_shared(folder) ? 0 : ANY_DEPTH);
		else
			add_source(search, launch_find_file(launch, item), NULL, 0);
	}
}

static void find_java(struct code_search *search)
{
	const struct launch *launch = &search->launch;
	const char *path =
		launch_option(launch, "-jar") ?:
			launch_option(launch, "-cp -classpath --class-path -p --module-path");
	const char *tomcat = launch_option(launch, "-Dcatalina.base");
	AUTO_FREE char *applications = tomcat ? xasprintf("%s/webapps", tomcat) : NULL;

	vec_for_each(argument, &launch->arguments)
		if (text_ends_with(*argument, ".java"))
			add_source(search, launch_find_file(launch, *argument), NULL, 0);
	if (applications)
		add_source(search, launch_find_folder(launch, applications), ".war", 0);
	if (path || !search->sources.count)
		add_class_path(search, path ?: ".");
}

/* A published program's assemblies are in one folder, or else within its executable. */
static void find_dotnet(struct code_search *search)
{
	const struct launch *launch = &search->launch;
	char *assembly = launch_find_assembly(launch);
	char *folder = assembly ? parent_of(assembly) : NULL;

	if (folder && !folder_is_shared(folder))
		add_source(search, folder, search->interpreter->endings, 0);
	else
		free(folder);
	if (!assembly && launch->executable && !text_equal(path_base(launch->executable), "dotnet"))
		assembly = launch_find_file(launch, launch->executable);
	add_source(search, assembly, NULL, 0);
}

/* For an interpreter whose options are not those that launch_find_script() knows. `with_values`
 * are those that take the next argument. Code on the command line is no file, and gives NULL. */
static char *find_operand(const struct launch *launch, const char *with_values)
{
	for (size_t i = 1; i < launch->arguments.count; i++) {
		const char *argument = launch->arguments.items[i];

		if (*argument != '-')
			return launch_find_file(launch, argument);
		i += text_lists(with_values, ' ', argument);
	}
	return NULL;
}

static void find_php(struct code_search *search)
{
	const struct launch *launch = &search->launch;
	char *script = find_operand(launch, "-c -d -S -t -z --define --php-ini");
	char *project = script ? php_project_of(&launch->vantage, script) : NULL;

	add_source(search, script, NULL, 0);
	add_project(search, project);
}

static void find_served(struct code_search *search)
{
	add_source(search, MOVE(search->served), search->interpreter->endings, ANY_DEPTH);
}

/* Servers such as Puma and Starman overwrite their command lines, so a project must come to the
 * same hash with its script as without. An installed command runs the project in its working
 * folder. */
static void find_retitled(struct code_search *search, const char *markers)
{
	const struct launch *launch = &search->launch;
	AUTO_FREE char *script = find_operand(launch, "-I -r");
	AUTO_FREE char *folder = script ? parent_of(script) : NULL;
	AUTO_FREE char *above = script ? parent_of(folder) : NULL;
	AUTO_FREE char *working = launch_find_folder(launch, ".");
	bool in_gem = script && strstr(script, "/gems/");
	bool is_command = !script || in_gem || is_installed(search, script);
	const char *candidates[] = { folder, above, is_command ? working : NULL };

	for (size_t i = in_gem ? 2 : 0; i < ARRAY_SIZE(candidates); i++) {
		if (candidates[i] && !folder_is_shared(candidates[i]) &&
		    holds(search, candidates[i], markers)) {
			add_source(search, xstrdup(candidates[i]), search->interpreter->endings,
				   ANY_DEPTH);
			return;
		}
	}
	add_source(search, MOVE(script), NULL, 0);
	if (!is_command) {
		add_project(search, MOVE(folder));
	} else if (above && !in_gem && !folder_is_shared(above)) {
		AUTO_FREE char *library = xasprintf("%s/lib", above);

		add_source(search, launch_find_folder(launch, library),
			   search->interpreter->endings, ANY_DEPTH);
	}
}

static void find_ruby(struct code_search *search)
{
	find_retitled(search, "Gemfile config.ru");
}

static void find_perl(struct code_search *search)
{
	find_retitled(search, "cpanfile app.psgi Makefile.PL Build.PL dist.ini");
}

/* A release has its boot script in releases/VERSION/, and all of its modules in lib/. So has OTP
 * itself, which `erl` boots from with no such option. */
static void find_erlang(struct code_search *search)
{
	const struct launch *launch = &search->launch;
	const char *boot = launch_option(launch, "-boot") ?: "", *end = strstr(boot, "/releases/");
	AUTO_FREE char *modules = end ? xasprintf("%.*s/lib", (int)(end - boot), boot) : NULL;
	bool is_path = false;

	if (modules)
		add_source(search, launch_find_folder(launch, modules), ".beam", 2);
	vec_for_each(argument, &launch->arguments) {
		if (**argument == '-')
			is_path = text_lists("-pa -pz", ' ', *argument);
		else if (is_path && !strstr(*argument, "/elixir/"))
			add_source(search, launch_find_folder(launch, *argument), ".beam", 0);
	}
	if (!modules)
		add_project(search, launch_find_folder(launch, "."));
}

#define ERLANG ".beam .erl .hrl .ex .exs mix.lock rebar.lock"
#define RUBY   ".rb .ru .rake .erb .haml .slim .jbuilder Gemfile.lock"
#define PERL   ".pl .pm .psgi .cgi .tt .ep cpanfile.snapshot"

#define PHP ".php .phtml .inc .module composer.lock"
#define PHP_SKIPPED                                                                           \
	"vendor cache var storage runtime generated templates_c tmp temp logs uploads files " \
	"images"

#define JAVASCRIPT \
	".js .mjs .cjs .ts .mts .cts package.json package-lock.json yarn.lock pnpm-lock.yaml"

static const struct interpreter interpreters[] = {
	{ "python", find_python, .endings = ".py" },
	{ "node", find_scripts, .endings = JAVASCRIPT },
	{ "nodejs", find_scripts, .endings = JAVASCRIPT },
	{ "java", find_java, .endings = ".class .jar" },
	{ "ruby", find_ruby, RUBY, .skipped = "vendor tmp log storage public" },
	{ "perl", find_perl, PERL, .skipped = "local blib" },
	{ "beam.smp", find_erlang, ERLANG, .skipped = "_build deps" },
	{ "php", find_php, PHP, .skipped = PHP_SKIPPED },
	{ "php-fpm", find_served, PHP, PHP_SKIPPED, true },
	{ "php-cgi", find_served, PHP, PHP_SKIPPED, true },
	{ "dotnet", find_dotnet, .endings = ".dll .deps.json" },
};

static const struct interpreter *find_interpreter(const char *program)
{
	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++) {
		const char *version = text_after(program, interpreters[i].name);

		if (version && (!*version || isdigit((unsigned char)*version)))
			return &interpreters[i];
	}
	return NULL;
}

bool is_interpreter(const char *program)
{
	return find_interpreter(program);
}

bool interpreter_reloads(const char *program)
{
	const struct interpreter *interpreter = find_interpreter(program);

	return interpreter && interpreter->reloads;
}

static void code_search_free(struct code_search *search)
{
	vec_for_each(source, &search->sources)
		free(source->path);
	vec_free(&search->sources);
	launch_free(&search->launch);
	free(search->served);
}
DEFINE_AUTO_VALUE(code_search, code_search_free);

/* Returns what stands for these sources, as this process sees them. */
static uint64_t find_sources(struct code_search *search, struct process_ids ids)
{
	UNLOCKED;
	struct stat root = {};
	uint64_t key;

	search->launch = launch_read(ids);
	if (!search->launch.working || fstat(search->launch.vantage.root, &root) < 0)
		return 0;
	search->interpreter->find_code(search);
	key = hash_bytes(&root.st_ino, sizeof(root.st_ino), root.st_dev ^ (uint64_t)ids.uid << 32);
	vec_for_each(source, &search->sources)
		key = hash_string(source->path, key);
	return key;
}

static struct known_code read_sources(const struct code_search *search, uint64_t key)
{
	UNLOCKED;
	struct code_tree tree = { &search->launch.vantage,
				  .skipped = search->interpreter->skipped };
	int64_t began = clock_read(CLOCK_BOOTTIME), spent = clock_read(CLOCK_THREAD_CPUTIME_ID);

	vec_for_each(source, &search->sources) {
		if (source->endings)
			code_tree_add_folder(&tree, source->path, source->endings, source->depth);
		else
			code_tree_add_file(&tree, source->path);
	}
	spent = clock_read(CLOCK_THREAD_CPUTIME_ID) - spent;
	if (!search->interpreter->reloads)
		return (struct known_code){ key, tree.hash, tree.newest, began,
					    began + KEPT_FOR * spent };
	if (tree.stalled || !tree.files || llabs(clock_wall() - tree.touched) < DEPLOY_SETTLES_IN)
		return (struct known_code){ key, .until = began + DEPLOY_SETTLES_IN };
	return (struct known_code){ key, tree.hash, .until = began + WATCHED_KEPT_FOR * spent };
}

static struct known_code recall_or_read(struct code_hashes *hashes,
					const struct code_search *search, uint64_t key,
					const struct interpreter_process *process)
{
	struct known_code code;

	for (size_t i = 0; i < ARRAY_SIZE(hashes->recent); i++) {
		code = hashes->recent[i];
		if (code.sources == key && code.until > clock_read(CLOCK_BOOTTIME) &&
		    (!process->lasting || search->interpreter->reloads ||
		     code.made >= process->start_time))
			return code;
	}
	code = read_sources(search, key);
	return hashes->recent[hashes->next++ % ARRAY_SIZE(hashes->recent)] = code;
}

uint64_t program_code_hash(struct code_hashes *hashes, const struct interpreter_process *process,
			   char **path)
{
	AUTO(code_search) struct code_search search = { .interpreter = find_interpreter(
								process->program) };

	if (search.interpreter->reloads && !(search.served = php_project_served(process->ids)))
		return 0;

	uint64_t key = find_sources(&search, process->ids);
	int64_t started = process->start_time + clock_wall() - clock_read(CLOCK_BOOTTIME);
	struct known_code code;

	if (!search.sources.count)
		return 0;
	code = recall_or_read(hashes, &search, key, process);
	free(*path);
	*path = xstrdup(search.sources.items[0].path);
	/* The next deploy's files are in place already, and this process runs what they replaced.
	 */
	return code.newest > started + SECOND ? hash_string("replaced", code.hash) : code.hash;
}
