/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* The language runtimes whose own frames can be walked. */
#pragma once

enum runtime_id {
	RUNTIME_NONE,
	RUNTIME_PYTHON,
	RUNTIME_V8,
	RUNTIME_HOTSPOT,
	RUNTIME_RUBY,
	RUNTIME_PHP,
	RUNTIME_DOTNET,
	RUNTIME_PERL,
	RUNTIME_ERLANG,
};

/* The code and maps of a late runtime are only in the object that is built with LATE_RUNTIMES,
 * which the collector loads when it first meets one. See daemon/collect/late_runtimes.h. */
static inline int runtime_is_late(unsigned int id)
{
	return id >= RUNTIME_RUBY;
}
