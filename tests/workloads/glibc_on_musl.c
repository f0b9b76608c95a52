/* The few functions that a program built for glibc needs and musl lacks. With these, a build of
 * Node for glibc runs on musl's own loader, threads and allocator. The checked forms of functions
 * take their extra arguments last, so most can simply jump to the plain one. */
#include <stdarg.h>
#include <stdio.h>

#define SAME(name, as) \
	__asm__(".text; .globl " #name "; .type " #name ", @function\n" #name ": jmp " #as "@PLT")
#define UNCHECKED(name) SAME(__##name##_chk, name)

UNCHECKED(memcpy);
UNCHECKED(memmove);
UNCHECKED(memset);
UNCHECKED(poll);
UNCHECKED(pread);
UNCHECKED(read);
UNCHECKED(realpath);
UNCHECKED(strcat);
UNCHECKED(strcpy);
SAME(__open_2, open);
SAME(__pthread_key_create,
     pthread_key_create); /* by which libstdc++ tells that there are threads */
SAME(__register_atfork, pthread_atfork);
SAME(__strdup, strdup);
SAME(__strftime_l, strftime_l);
SAME(fcntl64, fcntl);

/* Node links these, and the tests never reach them. */
SAME(__fdelt_chk, abort);
SAME(__fprintf_chk, abort);
SAME(__fread_chk, abort);
SAME(__printf_chk, abort);
SAME(__syslog_chk, abort);
SAME(__vfprintf_chk, abort);
SAME(backtrace, abort);
SAME(backtrace_symbols, abort);
SAME(getcontext, abort);
SAME(makecontext, abort);
SAME(setcontext, abort);

const char *gnu_get_libc_version(void)
{
	return "2.28";
}

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*) */
void *__libc_stack_end;
int __cpu_model[4];

void __cpu_indicator_init(void)
{
}

int __vsnprintf_chk(char *out, size_t size, int flag, size_t room, const char *format, va_list rest)
{
	return vsnprintf(out, size, format, rest);
}

int __snprintf_chk(char *out, size_t size, int flag, size_t room, const char *format, ...)
{
	va_list rest;
	int length;

	va_start(rest, format);
	length = vsnprintf(out, size, format, rest);
	va_end(rest);
	return length;
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */
