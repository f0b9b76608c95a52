#include "languages/language.h"

const struct language *const all_languages[] = {
	&python_language, &ruby_language, &java_language,   &javascript_language,
	&php_language,	  &perl_language, &dotnet_language, &erlang_language,
	&go_language,	  &rust_language, &c_language,	    NULL,
};
