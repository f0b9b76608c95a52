/* pool_service REQUESTS: a pool of 32 workers, one of which at a time has a request. A request
 * waits 700 ms for a database on loopback, by poll and then recv, and computes for 50 ms. The
 * database is this program too: `pool_service` alone prints its port, and REQUESTS is followed by
 * that. */
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "self_timing.h"

#define WORKERS 32

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER, is_done = PTHREAD_COND_INITIALIZER;
static int queued, done, database;

static FRAME void query_database(void)
{
	char byte = 0;

	CHECK(send(database, &byte, 1, 0) == 1);
	CHECK(poll(&(struct pollfd){ database, POLLIN, 0 }, 1, -1) == 1);
	CHECK(recv(database, &byte, 1, 0) == 1);
}

static FRAME void render(void)
{
	compute_for(50 * MILLISECOND);
}

static FRAME void handle_request(void)
{
	query_database();
	render();
}

static FRAME void *worker(void *unused)
{
	pthread_mutex_lock(&mutex);
	for (;;) {
		while (!queued)
			pthread_cond_wait(&has_work, &mutex);
		queued--;
		pthread_mutex_unlock(&mutex);
		handle_request();
		pthread_mutex_lock(&mutex);
		done++;
		pthread_cond_signal(&is_done);
	}
	return unused;
}

static int be_database(struct sockaddr_in address)
{
	socklen_t size = sizeof(address);
	int client;
	char byte;

	CHECK(!bind(database, (void *)&address, size) && !listen(database, 1));
	CHECK(!getsockname(database, (void *)&address, &size));
	printf("%d\n", ntohs(address.sin_port));
	fflush(stdout);
	client = accept(database, NULL, NULL);
	while (recv(client, &byte, 1, 0) == 1) {
		sleep_for(700 * MILLISECOND);
		CHECK(send(client, &byte, 1, 0) == 1);
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	pthread_t thread;

	database = socket(AF_INET, SOCK_STREAM, 0);
	if (argc < 3)
		return be_database(address);
	address.sin_port = htons(strtol(argv[2], NULL, 10));
	CHECK(!connect(database, (void *)&address, sizeof(address)));
	for (int i = 0; i < WORKERS; i++)
		CHECK(!pthread_create(&thread, NULL, worker, NULL));
	pthread_mutex_lock(&mutex);
	for (int request = 0; request < strtol(argv[1], NULL, 10); request++) {
		queued++;
		pthread_cond_signal(&has_work);
		while (done == request)
			pthread_cond_wait(&is_done, &mutex);
	}
	_exit(0);
}
