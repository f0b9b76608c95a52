/* systemd's readiness and watchdog protocol: a datagram to $NOTIFY_SOCKET, if there is one. */
#pragma once

#include <stdint.h>

/* `state` is such as "READY=1". A failure is not worth stopping for, so none is reported. */
void notify_systemd(const char *state);

/* How often to send "WATCHDOG=1", in nanoseconds; 0 if nobody is watching. */
int64_t notify_watchdog_interval(void);
