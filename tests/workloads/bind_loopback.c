/* For LD_PRELOAD: makes a server that binds every address bind only 127.0.0.1. */
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, __CONST_SOCKADDR_ARG any, socklen_t len) /* NOLINT: glibc's names are reserved */
{
	const struct sockaddr *address = any.__sockaddr__;

	if (address->sa_family == AF_INET) {
		struct sockaddr_in four = *any.__sockaddr_in__;

		four.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
		return (int)syscall(SYS_bind, fd, &four, sizeof(four));
	}
	if (address->sa_family == AF_INET6) {
		struct sockaddr_in6 six = *any.__sockaddr_in6__;

		six.sin6_addr = (struct in6_addr){ .s6_addr = { [10] = 0xff, 0xff, 127, 0, 0, 1 } };
		return (int)syscall(SYS_bind, fd, &six, sizeof(six));
	}
	return (int)syscall(SYS_bind, fd, address, len);
}
