/* The runtimes that each new file is offered to. daemon/runtimes/runtime.h says how to add one. */
#include "runtimes/dotnet/dotnet.h"
#include "runtimes/erlang/erlang.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/interpreters.h"
#include "runtimes/perl/perl.h"
#include "runtimes/php/php.h"
#include "runtimes/python/python.h"
#include "runtimes/ruby/ruby.h"
#include "runtimes/v8/v8.h"

const struct runtime *const all_runtimes[] = {
	&hotspot_runtime, &python_runtime, &ruby_runtime,   &v8_runtime,	 &php_runtime,
	&perl_runtime,	  &dotnet_runtime, &erlang_runtime, &other_interpreters, NULL,
};
