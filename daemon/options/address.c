#include "options/address.h"

#include "base/text.h"
#include "base/units.h"

int address_parse(const char *text, struct address *ret, struct error *err)
{
	const char *colon = strrchr(text, ':');
	size_t length = colon ? (size_t)(colon - text) : 0;
	bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';
	int64_t port;

	if (!colon || length >= sizeof(ret->host) || strchr(text, '/') ||
	    (!bracketed && memchr(text, ':', length))) {
		error_fill(err, -EINVAL, "'%.80s' is not of the form HOST:PORT", text);
		return error_hint(err, "write 127.0.0.1:7451 or [::1]:7451");
	}
	if (parse_integer(colon + 1, 0, UINT16_MAX, &port, err) < 0)
		return error_wrap(err, "bad port");
	*(char *)mempcpy(ret->host, text + bracketed, length - 2 * bracketed) = '\0';
	ret->port = (uint16_t)port;
	return 0;
}
