/* PHP. */
#include "languages/language.h"

static const char *const request_handlers[] = { FRAME_REQUEST, NULL };

static const struct wait_rule socket_waits[] = { { FRAME_NEXT_REQUEST, WAIT_IDLE }, {} };

/* As stream_select() and curl_multi_select() make. Only in a request is that not idle. */
static const struct wait_rule poll_waits[] = { { "select (built-in)", WAIT_IDLE }, {} };

static const struct wait_rules waits = { .in_poll = poll_waits,
					 .in_socket = socket_waits,
					 .request_handlers = request_handlers };

/* C's rules have Composer's vendor/. */
static const struct layer_rule files[] = {
	LAYER_RULE(LAYER_LIBRARY, "/usr/share/php/*", "/usr/share/pear/*", "/usr/local/lib/php/*",
		   "vendor/*.php", "*/wp-includes/*"),
	{},
};

static const struct layer_rule modules[] = {
	LAYER_RULE(LAYER_INTERPRETER, "php", "php[0-9]*", "php-fpm*", "php-cgi*", "libphp*",
		   "mod_php*", "opcache.so"),
	{},
};

static const struct layer_rule names[] = {
	LAYER_RULE(LAYER_RUNTIME, "* (built-in)"),
	LAYER_RULE(LAYER_INTERPRETER, "zend_*", "_zend_*", "ZEND_*_HANDLER", "zi[fm]_*",
		   "execute_ex", "php_*"),
	{},
};

const struct language php_language = {
	.waits = &waits,
	.files = files,
	.modules = modules,
	.names = names,
};
