#include "languages/java_names.h"

#include <ctype.h>

#include "base/map.h"
#include "base/text.h"

/* What follows one of these in a generated class's name is a counter, a hash or random. */
static const char *const generated[] = {
	"$$Lambda",
	"$Proxy",
	"GeneratedMethodAccessor",
	"GeneratedConstructorAccessor",
	"GeneratedSerializationConstructorAccessor",
	"CGLIB",
	"$HibernateProxy",
	"$ByteBuddy",
	"$MockitoMock",
	"ByGuice",
};

size_t jvm_stable_length(const char *name)
{
	size_t length = 0;

	/* A hidden class ends in an address or a hash. No package or class starts with a digit. */
	while (name[length] &&
	       !(strchr("+/.", name[length]) && isdigit((unsigned char)name[length + 1])))
		length++;

	for (size_t i = 0; i < ARRAY_SIZE(generated); i++) {
		const char *found = strstr(name, generated[i]);
		const char *rest = found ? found + strlen(generated[i]) : "";

		/* A nested class may be called Proxy too, so only a number tells that one. */
		if (isdigit((unsigned char)*rest) ||
		    (*rest == '$' && !text_equal(generated[i], "$Proxy")))
			length = MIN(length, (size_t)(rest - name));
	}
	return length;
}

void jvm_add_class_name(struct buf *out, const char *name)
{
	const char *end = name + jvm_stable_length(name);
	/* Each class loader's proxies get a package with a number of its own. */
	const char *number =
		text_after(name, "jdk/proxy") ?: text_after(name, "com/sun/proxy/jdk/proxy");

	if (number && isdigit((unsigned char)*number)) {
		buf_add_text(out, "jdk.proxy");
		name = number + strspn(number, "0123456789");
	}
	for (; name < end; name++)
		buf_add_char(out, *name == '/' ? '.' : *name);
}

int64_t jvm_unnumber_lambda(char *name)
{
	char *at = text_after(name, "lambda$") ? strrchr(name, '$') : strstr(name, "$lambda");
	char *kept = at;
	int64_t number = -1;

	while (at && *at) {
		size_t digits = *at == '$' || *at == '-' ? strspn(at + 1, "0123456789") : 0;

		if (digits && (!at[1 + digits] || at[1 + digits] == '$'))
			number = (uint32_t)strtoul(at + 1, &at, 10);
		else
			*kept++ = *at++;
	}
	if (kept)
		*kept = '\0';
	return number;
}

void jvm_join_surrogates(char *text)
{
	for (uint8_t *at = (uint8_t *)text; (at = (uint8_t *)strchr((char *)at, 0xed)); at++) {
		if (strnlen((char *)at, 6) < 6 || (at[1] & 0xf0) != 0xa0 || at[3] != 0xed ||
		    (at[4] & 0xf0) != 0xb0)
			continue;

		uint32_t plane = (at[1] & 0xf) + 1;

		at[0] = 0xf0 | plane >> 2;
		at[1] = 0x80 | (plane & 3) << 4 | (at[2] >> 2 & 0xf);
		at[2] = 0x80 | (at[2] & 3) << 4 | (at[4] & 0xf);
		memmove(at + 3, at + 5, strlen((char *)at + 5) + 1);
	}
}

uint32_t jvm_hash_signature(const char *signature)
{
	return (uint32_t)hash_string(signature, 0) ?: 1;
}
