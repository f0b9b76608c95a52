/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* Hands a frame to the runtime that its process runs. bpf/runtimes/runtime.h says how to add one.
 */
#pragma once

#include "bpf/runtimes/go/go.h"
#include "bpf/runtimes/hotspot/hotspot.h"
#include "bpf/runtimes/ids.h"
#include "bpf/runtimes/python/python.h"
#include "bpf/runtimes/v8/v8.h"

#ifdef LATE_RUNTIMES
#include "bpf/runtimes/dotnet/dotnet.h"
#include "bpf/runtimes/erlang/erlang.h"
#include "bpf/runtimes/perl/perl.h"
#include "bpf/runtimes/php/php.h"
#include "bpf/runtimes/ruby/ruby.h"
#endif

static __always_inline int runtime_step(struct unwind_walk *walk,
					struct runtime_description *process)
{
	switch (process->runtime) {
	case RUNTIME_HOTSPOT:
		return hotspot_step(walk, process);
	case RUNTIME_PYTHON:
		return python_step(walk, process);
	case RUNTIME_V8:
		return v8_step(walk, process);
#ifdef LATE_RUNTIMES
	case RUNTIME_DOTNET:
		return dotnet_step(walk, process);
	case RUNTIME_PERL:
		return perl_step(walk, process);
	case RUNTIME_RUBY:
		return ruby_step(walk, process);
	case RUNTIME_ERLANG:
		return erlang_step(walk, process);
	case RUNTIME_PHP:
		return php_step(walk, process);
#endif
	default:
		walk->at.undescribed = 1;
		return RUNTIME_PASS;
	}
}

/* For a frame whose mapping is not executable, or is of a file that has yet to be read. Returns 1,
 * having changed `walk->mapping`, if the process's runtime knows it for code of its own. */
static __always_inline int runtime_claims_mapping(struct unwind_walk *walk __attribute__((unused)))
{
#ifdef LATE_RUNTIMES
	__u64 key = walk->image;
	struct runtime_description *process = bpf_map_lookup_elem(&unwind_processes, &key);

	if (process && process->runtime == RUNTIME_PHP)
		return php_claims_mapping(walk);
	if (process && process->runtime == RUNTIME_DOTNET)
		return dotnet_claims_mapping(walk, (const void *)process->words);
#endif
	return 0;
}

/* Whether it keeps its frames off the native stack, and so is to be called once that has been cut:
 * it then pushes those that are left, and returns `walk->at.cut`. */
static __always_inline int runtime_outlasts_cut(const struct runtime_description *process)
{
#ifdef LATE_RUNTIMES
	if (process->runtime == RUNTIME_RUBY || process->runtime == RUNTIME_PHP ||
	    process->runtime == RUNTIME_PERL)
		return 1;
#endif
	return process->runtime == RUNTIME_PYTHON;
}
