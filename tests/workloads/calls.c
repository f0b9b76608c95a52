/* Calls a server, which it forks, and times itself. Usage: calls tcp|unix|short CALLS DELAY_MS.
 * `short` is TCP with a connection for each call. It prints the peer, and the calls' nanoseconds.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static union {
	struct sockaddr any;
	struct sockaddr_in inet;
	struct sockaddr_un local;
} address;
static socklen_t address_size;
static char message[100];

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static int listen_somewhere(int family)
{
	int listener = socket(family, SOCK_STREAM, 0);

	address.any.sa_family = family;
	if (family == AF_INET)
		address.inet.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	/* With no more than its family, a Unix socket gets an abstract name. */
	if (bind(listener, &address.any,
		 family == AF_INET ? sizeof(address.inet) : sizeof(sa_family_t)) ||
	    listen(listener, 8))
		exit(1);
	address_size = sizeof(address);
	getsockname(listener, &address.any, &address_size);
	return listener;
}

static void serve(int listener, int calls, int delay)
{
	prctl(PR_SET_NAME, "answerer");
	while (calls > 0) {
		int client = accept(listener, NULL, NULL);

		for (; read(client, message, sizeof(message)) > 0; calls--)
			if (usleep(delay * 1000) || write(client, message, sizeof(message)) < 0)
				exit(1);
		close(client);
	}
	exit(0);
}

static __attribute__((noinline)) void reserve_stock(int server)
{
	if (write(server, message, sizeof(message)) < 0 ||
	    read(server, message, sizeof(message)) <= 0)
		exit(1);
}

int main(int argc, char **argv)
{
	int family = strcmp(argv[1], "unix") ? AF_INET : AF_UNIX;
	int calls = atoi(argv[2]), each = strcmp(argv[1], "short") ? calls : 1;
	int listener = listen_somewhere(family);
	long long began;

	if (!fork())
		serve(listener, calls, atoi(argv[3]));
	began = now();
	for (int made = 0; made < calls; made += each) {
		int server = socket(family, SOCK_STREAM, 0);

		if (connect(server, &address.any, address_size))
			return 1;
		for (int i = 0; i < each; i++)
			reserve_stock(server);
		close(server);
	}
	if (family == AF_INET)
		printf("127.0.0.1:%d %lld\n", ntohs(address.inet.sin_port), now() - began);
	else
		printf("@%s %lld\n", address.local.sun_path + 1, now() - began);
	wait(NULL);
	return 0;
}
