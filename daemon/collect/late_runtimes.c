#include "collect/late_runtimes.h"

#include <bpf/libbpf.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "base/log.h"

enum late_state { LATE_UNWANTED, LATE_LOADING, LATE_LOADED, LATE_SETTLED };

struct late_runtimes {
	struct programs *programs;
	const struct collector_options *options;
	int bell;
	_Atomic enum late_state state;

	/* The loading thread has these to itself. */
	char *compiler;
	struct bpf_object *object;
	struct error err;

	char warning[sizeof(((struct error *)NULL)->message) + 128];
};

int late_runtimes_new(struct programs *programs, const struct collector_options *options,
		      struct late_runtimes **ret, struct error *err)
{
	static struct late_runtimes late;

	late.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (late.bell < 0)
		return error_errno(err, "cannot make an eventfd");
	late.programs = programs;
	late.options = options;
	late.compiler = xstrdup(programs->compiler);
	late.state = options->preload_runtimes ? LATE_SETTLED : LATE_UNWANTED;
	*ret = &late;
	return 0;
}

int late_runtimes_fd(const struct late_runtimes *late)
{
	return late->bell;
}

static void *load(void *context)
{
	struct late_runtimes *late = context;

	late->err.code = programs_load_late(late->compiler, late->object, &late->err);
	late->state = LATE_LOADED;
	eventfd_write(late->bell, 1);
	return NULL;
}

static void start_loading(struct late_runtimes *late)
{
	pthread_t thread;
	int code;

	late->state = LATE_LOADED;
	if (programs_open_late(late->programs, late->options, &late->object, &late->err) < 0)
		return;
	late->state = LATE_LOADING;
	code = pthread_create(&thread, NULL, load, late);
	if (code)
		load(late);
	else
		pthread_detach(thread);
}

bool late_runtimes_advance(struct late_runtimes *late, warning_vec *warnings)
{
	eventfd_t rings;
	bool loaded;

	if (eventfd_read(late->bell, &rings) == 0 && late->state == LATE_UNWANTED)
		start_loading(late);
	if (late->state != LATE_LOADED)
		return false;
	late->state = LATE_SETTLED;
	loaded = !late->err.code;
	if (!loaded)
		bpf_object__close(late->object);
	if (!loaded || programs_use_late(late->programs, late->object, &late->err) < 0) {
		snprintf(late->warning, sizeof(late->warning),
			 "stacks of Ruby, PHP, .NET, Perl and Erlang stay native: %s",
			 late->err.message);
		log_warning(&late->err, "%s", "some runtimes' stacks stay native");
		vec_push(warnings, late->warning);
	}
	return loaded;
}

void late_runtimes_await(struct late_runtimes *late, warning_vec *warnings)
{
	late_runtimes_advance(late, warnings);
	while (late->state == LATE_LOADING || late->state == LATE_LOADED) {
		poll(&(struct pollfd){ late->bell, .events = POLLIN }, 1, -1);
		late_runtimes_advance(late, warnings);
	}
}
