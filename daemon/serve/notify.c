#include "serve/notify.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/units.h"

void notify_systemd(const char *state)
{
	const char *path = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = path ? strlen(path) : 0;
	AUTO_CLOSE int fd = -1;

	if (!length || length >= sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, length);
	if (path[0] == '@')
		address.sun_path[0] = '\0';
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd >= 0)
		sendto(fd, state, strlen(state), MSG_NOSIGNAL | MSG_DONTWAIT,
		       (struct sockaddr *)&address,
		       offsetof(struct sockaddr_un, sun_path) + length);
}

int64_t notify_watchdog_interval(void)
{
	const char *text = getenv("WATCHDOG_USEC");
	struct error ignored;
	int64_t timeout;

	if (!text || parse_integer(text, 1, DAY / MICROSECOND, &timeout, &ignored) < 0)
		return 0;
	return timeout * MICROSECOND / 3;
}
