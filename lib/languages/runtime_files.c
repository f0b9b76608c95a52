#include "languages/runtime_files.h"

#include <fnmatch.h>

#include "base/macros.h"
#include "base/text.h"

bool looks_like_runtime_file(const char *path)
{
	static const char *const names[] = {
		"python",	 "python[0-9]*", "libpython[0-9]*", "node",	   "nodejs",
		"libnode.so*",	 "java",	 "libjvm.so*",	    "ruby",	   "ruby[0-9]*",
		"libruby*",	 "php",		 "php[0-9]*",	    "php-fpm*",	   "php-cgi*",
		"libphp*",	 "perl",	 "perl5*",	    "libperl.so*", "dotnet",
		"libcoreclr.so", "beam.smp"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (fnmatch(names[i], path_base(path), 0) == 0)
			return true;
	return false;
}
