#include "options/options.h"

#include <ctype.h>
#include <limits.h>

#include "base/text.h"
#include "options/config.h"
#include "options/option_table.h"

#define HELP_COLUMN 32

struct given_option {
	const struct option_spec *spec;
	const char *value;
};

struct command_line {
	VEC(struct given_option) flags;
	const char *config;
};

static void command_line_free(struct command_line *line)
{
	vec_free(&line->flags);
}
DEFINE_AUTO_VALUE(command_line, command_line_free);

/* The flags that are not settings, and so have no key in the file. */
static const struct {
	const char *name, *short_name;
	enum action action;
	const char *help;
} actions[] = {
	{ "--check", NULL, ACTION_CHECK, "test the config, the kernel and the privileges; exit" },
	{ "--help", "-h", ACTION_HELP, "show this" },
	{ "--version", "-V", ACTION_VERSION, "show the version" },
};

/* `dashes` is what comes before a name where the user wrote it. */
static int find_option(const char *name, const char *dashes, const struct option_spec **ret,
		       struct error *err)
{
	AUTO_FREE char *lowered = xstrdup(name);
	struct suggestion suggestion = { .typed = lowered };

	for (char *at = lowered; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		if (text_equal(spec->name, name)) {
			*ret = spec;
			return 0;
		}
		suggestion_offer(&suggestion, spec->name);
	}
	if (*dashes) {
		suggestion_offer(&suggestion, "config");
		for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
			suggestion_offer(&suggestion, actions[i].name + 2);
	}
	error_fill(err, -EINVAL, "unknown %s '%s%.80s'", *dashes ? "flag" : "key", dashes, name);
	if (suggestion.best)
		return error_hint(err, "did you mean '%s%s'?", dashes, suggestion.best);
	return error_hint(err, "smolderd --help lists them");
}

static int set_option(struct options *options, const struct option_spec *spec, const char *dashes,
		      const char *value, struct error *err)
{
	if (!*value)
		return error_set(err, -EINVAL, "%s%s needs a value", dashes, spec->name);
	if (spec->type->set(spec, option_field(options, spec), value, err) < 0)
		return error_wrap(err, "bad %s%s", dashes, spec->name);
	return 0;
}

static int set_from_file(void *options, const char *key, const char *value, struct error *err)
{
	const struct option_spec *spec;

	return find_option(key, "", &spec, err) ?: set_option(options, spec, "", value, err);
}

static bool take_action(struct options *options, const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		if (text_equal(word, actions[i].name) ||
		    (actions[i].short_name && text_equal(word, actions[i].short_name))) {
			options->action = MAX(options->action, actions[i].action);
			return true;
		}
	}
	return false;
}

/* Takes `--name=value`, `--name value` or `--switch`, and returns how many words that was.
 * getopt_long is no use here: it accepts prefixes, which each new flag would then break. */
static int take_flag(struct command_line *line, char **words, struct error *err)
{
	const char *word = text_after(words[0], "--");
	const char *equals = word ? strchr(word, '=') : NULL;
	const char *value = equals ? equals + 1 : words[1];
	const struct option_spec *spec = NULL;
	AUTO_FREE char *name = NULL;

	if (!word) {
		error_fill(err, -EINVAL, "unexpected argument '%.80s'", words[0]);
		return error_hint(err, "smolderd takes only flags, which smolderd --help lists");
	}
	name = xstrndup(word, strcspn(word, "="));
	if (!text_equal(name, "config") && find_option(name, "--", &spec, err) < 0)
		return -EINVAL;
	if (spec && !spec->value_name) {
		vec_push(&line->flags, { spec, equals ? value : "yes" });
		return 1;
	}
	if (!value || (!equals && text_after(value, "--")))
		return error_set(err, -EINVAL, "--%s needs a value", name);
	if (spec)
		vec_push(&line->flags, { spec, value });
	else
		line->config = value;
	return equals ? 1 : 2;
}

static int apply_defaults(struct options *options, struct error *err)
{
	char host[HOST_NAME_MAX + 1] = "";

	if (gethostname(host, sizeof(host) - 1) == 0)
		labels_set(&options->collector.labels, "host", host);
	for (const struct option_spec *spec = option_table; spec->name; spec++)
		if (spec->fallback && set_option(options, spec, "--", spec->fallback, err) < 0)
			return -EINVAL;
	return 0;
}

static int apply_file(struct options *options, const char *named, struct error *err)
{
	if (!named && access(DEFAULT_CONFIG, F_OK) < 0 && errno == ENOENT)
		return 0;
	options->config = xstrdup(named ?: DEFAULT_CONFIG);
	return config_read(options->config, set_from_file, options, err);
}

static int apply_flags(struct options *options, const struct command_line *line, struct error *err)
{
	vec_for_each(flag, &line->flags)
		if (flag->spec->type->is_list)
			flag->spec->type->release(option_field(options, flag->spec));
	vec_for_each(flag, &line->flags)
		if (set_option(options, flag->spec, "--", flag->value, err) < 0)
			return -EINVAL;
	return 0;
}

static int check_agreement(const struct options *options, struct error *err)
{
	bool has_token = options->token_file || options->read_token_file;
	bool names_users = options->allowed_users.count || options->allowed_readers.count;

	if (!options->tls_cert != !options->tls_key)
		return error_set(err, -EINVAL, "--tls-cert and --tls-key must be given together");
	if (options->no_auth && (has_token || names_users)) {
		error_fill(err, -EINVAL, "--no-auth contradicts %s",
			   has_token ? "the token file" : "--allow-user and --allow-reader");
		return error_hint(err, "leave one of them out");
	}
	if (options->fleet.nodes.count && !options->fleet.cluster)
		return error_set(err, -EINVAL, "--clickhouse-node needs --clickhouse-cluster");
	vec_for_each(origin, &options->cors_origins) {
		if (text_equal(*origin, "*") && (!has_token || names_users) && !options->no_auth) {
			error_fill(
				err, -EINVAL,
				"--cors-origin '*' with no token lets any web site read profiles");
			return error_hint(
				err, "name the origin, or admit callers by --token-file alone");
		}
	}
	return 0;
}

int options_load(struct options *options, int argc, char **argv, struct error *err)
{
	AUTO(command_line) struct command_line line = {};

	for (int i = 1; i < argc;) {
		int taken = take_action(options, argv[i]) ? 1 : take_flag(&line, argv + i, err);

		if (taken < 0)
			return taken;
		i += taken;
	}
	if (options->action == ACTION_HELP || options->action == ACTION_VERSION)
		return 0;
	if (apply_defaults(options, err) < 0 || apply_file(options, line.config, err) < 0 ||
	    apply_flags(options, &line, err) < 0)
		return err->code;
	return check_agreement(options, err);
}

static void add_help_line(struct buf *out, const char *flag, const char *help, const char *fallback)
{
	if (strlen(flag) + 4 > HELP_COLUMN)
		buf_printf(out, "  %s\n%*s%s", flag, HELP_COLUMN, "", help);
	else
		buf_printf(out, "  %-*s%s", HELP_COLUMN - 2, flag, help);
	if (fallback)
		buf_printf(out, " (%s)", fallback);
	buf_add_char(out, '\n');
}

void options_add_help(struct buf *out)
{
	buf_add_text(out, "Usage: smolderd [FLAG...]\n\n"
			  "Profiles this host all the time, and serves flame graphs over HTTP.\n");
	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		AUTO_FREE char *flag = xasprintf("--%s %s", spec->name, spec->value_name ?: "");

		if (spec->heading)
			buf_printf(out, "\n%s:\n", spec->heading);
		add_help_line(out, flag, spec->help, spec->fallback);
	}
	add_help_line(out, "--config FILE", "the config file", DEFAULT_CONFIG);
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		add_help_line(out, actions[i].name, actions[i].help, NULL);
	buf_add_text(
		out,
		"\nEach setting is also a key in the config file (frequency = 99); flags win.\n"
		"Durations are written 90s, 15m, 48h or 30d, and sizes 500M or 2G.\n"
		"A rule's FIELD is exe, comm, cgroup or service.\n\n"
		"Examples:\n"
		"  sudo smolderd --db ./smolder.db\n"
		"  sudo smolderd --db ./smolder.db --pid 4242 --frequency 199\n"
		"  smolderd --no-collect --db ./imports.db\n");
}

void options_free(struct options *options)
{
	for (const struct option_spec *spec = option_table; spec->name; spec++)
		if (spec->type->release)
			spec->type->release(option_field(options, spec));
	free(options->config);
}
