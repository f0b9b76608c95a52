/* Blocks for ever at each end of a socket pair and of a Unix connection, in threads that are named
 * for their ends. */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "self_timing.h"

struct end {
	const char *name;
	int socket;
};

static void *block(void *context)
{
	const struct end *end = context;
	char byte;

	prctl(PR_SET_NAME, end->name);
	CHECK(recv(end->socket, &byte, 1, 0) >= 0);
	return NULL;
}

int main(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct end client = { "client", socket(AF_UNIX, SOCK_STREAM, 0) },
		   session = { "session", -1 };
	int listener = socket(AF_UNIX, SOCK_STREAM, 0), pair[2];
	socklen_t size = sizeof(address);
	pthread_t thread;

	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	if (fork() == 0)
		return block(&(struct end){ "worker", pair[1] }) != NULL;
	/* With no path, the kernel chooses an abstract one. */
	CHECK(!bind(listener, (void *)&address, sizeof(sa_family_t)) && !listen(listener, 1));
	CHECK(!getsockname(listener, (void *)&address, &size));
	CHECK(!connect(client.socket, (void *)&address, size));
	session.socket = accept(listener, NULL, NULL);
	CHECK(!pthread_create(&thread, NULL, block, &client));
	CHECK(!pthread_create(&thread, NULL, block, &session));
	puts("ready");
	fflush(stdout);
	return block(&(struct end){ "parent", pair[0] }) != NULL;
}
