#include "collect/load_log.h"

#include <bpf/libbpf.h>
#include <stdio.h>

#include "base/text.h"

/* libbpf's print function takes no context. */
static struct load_log heard;

/* A refusal is explained on the last line before the verifier's statistics. */
static const char *verifiers_reason(char *text)
{
	char *statistics = strstr(text, "\nprocessed ") ?: strstr(text, "\n-- END PROG LOAD LOG");
	const char *line;

	if (!strstr(text, "-- BEGIN PROG LOAD LOG") || !statistics)
		return NULL;
	*statistics = '\0';
	line = strrchr(text, '\n');
	return line ? line + 1 : NULL;
}

PRINTF(2, 0) static int hear(enum libbpf_print_level level, const char *format, va_list args)
{
	AUTO_FREE char *text = NULL;
	const char *reason;

	if (level == LIBBPF_DEBUG || vasprintf(&text, format, args) < 0)
		return 0;
	if (getenv("SMOLDER_DEBUG_BPF"))
		fputs(text, stderr);
	if (level != LIBBPF_WARN)
		return 0;
	sscanf(text, "libbpf: prog '%63[^']", heard.program);
	reason = verifiers_reason(text);
	heard.by_verifier |= reason != NULL;
	if (!reason && !heard.reason[0])
		reason = text;
	if (reason)
		snprintf(heard.reason, sizeof(heard.reason), "%.*s", (int)strcspn(reason, "\n"),
			 reason);
	return 0;
}

const struct load_log *load_log_start(void)
{
	heard = (struct load_log){};
	libbpf_set_print(hear);
	return &heard;
}
