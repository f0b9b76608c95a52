#include "languages/task_rules.h"

#include <fnmatch.h>

#include "languages/layer.h"

/* Only the frames near the leaf say what a task waits on. */
#define FRAMES_SEARCHED 24

struct task_rule {
	const char *pattern; /* as for fnmatch(), but its first character is literal */
	enum task_wait wait;
};

/* A `?` stands for the star of a pointer receiver. */
static const struct task_rule go_rules[] = {
	{ "runtime.chanrecv*", ON_MESSAGE },
	{ "runtime.selectgo", ON_MESSAGE },
	{ "runtime.block", ON_MESSAGE },
	{ "runtime.chansend*", ON_LOCK }, /* the channel is full, as a semaphore can be */
	{ "runtime.coroswitch", ON_NOTHING },
	{ "time.Sleep", ON_TIMER },
	{ "sync.(?Cond).Wait", ON_QUEUE },
	{ "sync.(?WaitGroup).Wait", ON_TASKS },
	{ "sync.(?*Mutex).*Lock", ON_LOCK },
	{ "internal/sync.(?Mutex).*", ON_LOCK },
	{ "internal/poll.(?fdMutex).rwlock", ON_LOCK },
	{ "golang.org/x/sync/semaphore.(?Weighted).Acquire", ON_LOCK },
	{ "database/sql.(?DB).conn", ON_LOCK }, /* its pool is used up */
	{ "io.(?pipe).*", ON_PIPE },
	{ "os.(?File).*", ON_PIPE },
	{ "os/exec.(?Cmd).Wait", ON_TASKS },
	{ "internal/poll.(?pollDesc).wait*", ON_NETWORK },
	{ "internal/poll.(?FD).Accept", ON_NOTHING },
	{ "net.(?netFD).Read", ON_READ },
	{ "net.(?netFD).readFrom*", ON_QUEUE }, /* a datagram from anyone */
	{ "net.(?Resolver).lookupIPAddr", ON_NETWORK },
	{ "net.(?Dialer).DialContext", ON_NETWORK },
	{ "net/http.(?body).Read", ON_NETWORK },
	{ "net/http.(?Transport).roundTrip", ON_NETWORK },
	{ "net/http.http2transportResponseBody.Read", ON_NETWORK },
	{ "net/http.(?http2requestBody).Read", ON_NETWORK },
	{ "golang.org/x/net/http2.(?ClientConn).?oundTrip", ON_NETWORK },
	{ "net/rpc.(?Client).Call", ON_NETWORK },
	{ "google.golang.org/grpc.(?clientStream).RecvMsg", ON_NETWORK },
	{ "google.golang.org/grpc.(?serverStream).RecvMsg", ON_NOTHING },
	{ "net/http.serverHandler.ServeHTTP", IN_HANDLER },
	{ "net/http.HandlerFunc.ServeHTTP", IN_HANDLER },
	{ "net/rpc.(?service).call", IN_HANDLER },
	{ "google.golang.org/grpc.(?Server).processUnaryRPC", IN_HANDLER },
	{},
};

static const struct task_rule python_rules[] = {
	{ "sleep (tasks.py)", ON_TIMER },
	{ "wait (tasks.py)", ON_TASKS },
	{ "TaskGroup._*aexit* (taskgroups.py)", ON_TASKS },
	{ "Process.wait (subprocess.py)", ON_TASKS },
	{ "Process.communicate (subprocess.py)", ON_TASKS },
	{ "Lock.acquire (locks.py)", ON_LOCK },
	{ "Semaphore.acquire (locks.py)", ON_LOCK },
	{ "Event.wait (locks.py)", ON_MESSAGE },
	{ "Condition.wait (locks.py)", ON_QUEUE },
	{ "Queue.get (queues.py)", ON_QUEUE },
	{ "Queue.put (queues.py)", ON_LOCK },
	{ "Queue.join (queues.py)", ON_TASKS },
	{ "StreamReader._wait* (streams.py)", ON_READ }, /* aiohttp's too */
	{ "StreamWriter.drain (streams.py)", ON_NETWORK },
	{ "Server.serve_forever (base_events.py)", ON_NOTHING },
	{ "BaseSelectorEventLoop.sock_accept (*", ON_NOTHING },
	{ "BaseSelectorEventLoop.sock_* (*", ON_NETWORK },
	{ "BaseEventLoop.getaddrinfo (*", ON_NETWORK },
	{ "open_*connection (streams.py)", ON_NETWORK },
	{ "BaseEventLoop.create_connection (*", ON_NETWORK },
	{ "ClientResponse.start (client_reqrep.py)", ON_NETWORK },
	{ "TCPConnector._create_connection (*", ON_NETWORK },
	{ "BaseConnector._wait_for_available_connection (*", ON_LOCK },
	{ "WebSocketResponse.receive (web_ws.py)", ON_NOTHING },
	{ "WebSocket.receive (websockets.py)", ON_NOTHING },
	{ "SocketStream.receive (_asyncio.py)", ON_NETWORK }, /* AnyIO, under HTTPX */
	{ "Connection.execute (connection.py)", ON_NETWORK }, /* asyncpg */
	{ "Connection._do_execute (connection.py)", ON_NETWORK },
	{ "Pool._acquire* (pool.py)", ON_LOCK },
	{ "wait_async (waiting.py)", ON_NETWORK },			    /* Psycopg */
	{ "RequestHandler._handle_request (web_protocol.py)", IN_HANDLER }, /* aiohttp */
	{ "RequestResponseCycle.run_asgi (*", IN_HANDLER },		    /* Uvicorn */
	{},
};

static const struct task_rule java_rules[] = {
	{ "java.lang.Thread.sleep*", ON_TIMER },
	{ "java.lang.Thread.join", ON_TASKS },
	{ "java.lang.Object.wait*", ON_QUEUE },
	{ "java.lang.Process*.waitFor", ON_TASKS },
	{ "java.util.concurrent.locks.*Lock.lock*", ON_LOCK },
	{ "java.util.concurrent.locks.StampedLock.*Lock*", ON_LOCK },
	{ "java.util.concurrent.Semaphore.*cquire*", ON_LOCK },
	{ "java.util.concurrent.locks.*$ConditionObject.await*", ON_QUEUE },
	{ "java.util.concurrent.*[QD]*.take*", ON_QUEUE },
	{ "java.util.concurrent.*[QD]*.poll*", ON_QUEUE },
	{ "java.util.concurrent.*[QD]*.put*", ON_LOCK },
	{ "java.util.concurrent.ThreadPoolExecutor.getTask", ON_NOTHING },
	{ "java.util.concurrent.CountDownLatch.await", ON_MESSAGE },
	{ "java.util.concurrent.CompletableFuture.waitingGet", ON_MESSAGE },
	{ "java.util.concurrent.CompletableFuture.timedGet", ON_MESSAGE },
	{ "java.util.concurrent.FutureTask.get", ON_TASKS },
	{ "java.util.concurrent.StructuredTaskScope*.join*", ON_TASKS },
	{ "sun.nio.ch.Poller.poll", ON_NETWORK },
	{ "sun.nio.ch.NioSocketImpl.read", ON_READ },
	{ "sun.nio.ch.NioSocketImpl.accept", ON_NOTHING },
	{ "sun.nio.ch.ServerSocketChannelImpl.*ccept", ON_NOTHING },
	{ "jdk.internal.net.http.HttpClientImpl.send", ON_NETWORK },
	{ "com.zaxxer.hikari.pool.HikariPool.getConnection", ON_LOCK },
	{ "com.sun.net.httpserver.Filter$Chain.doFilter", IN_HANDLER },
	{ "jakarta.servlet.http.HttpServlet.service", IN_HANDLER },
	{},
};

/* A name's first match counts. */
static const struct task_rule *const all_rules[] = { go_rules, python_rules, java_rules, NULL };

static bool matches(const char *pattern, const char *name)
{
	return *pattern == *name && fnmatch(pattern, name, FNM_NOESCAPE) == 0;
}

static enum task_wait rule_for(const char *name)
{
	for (const struct task_rule *const *rules = all_rules; *rules; rules++)
		for (const struct task_rule *rule = *rules; rule->pattern; rule++)
			if (matches(rule->pattern, name))
				return rule->wait;
	return ON_UNKNOWN;
}

static const char *object_of(const char *name)
{
	static const char *const objects[][2] = {
		{ "runtime.chansend*", " to send on a channel" },
		{ "runtime.chanrecv*", " to receive from a channel" },
		{ "runtime.selectgo", " on a select" },
		{ "Event.wait (locks.py)", " for an event" },
		{ "Queue.get (queues.py)", " to take from a queue" },
		{ "Queue.put (queues.py)", " for room in a queue" },
		{ "java.util.concurrent.*[QD]*.take*", " to take from a queue" },
		{ "java.util.concurrent.*[QD]*.put*", " for room in a queue" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(objects); i++)
		if (matches(objects[i][0], name))
			return objects[i][1];
	return NULL;
}

/* A caller knows better than its callee what a wait is for: an HTTP client waits for the network
 * on a channel. But a lock is a lock, and a sleep a sleep, whoever calls it. */
struct task_reading read_task_stack(const struct profile *stacks, uint32_t leaf)
{
	struct task_reading reading = {};
	size_t depth = 0;

	for (uint32_t node = leaf; node != PROFILE_ROOT; node = stacks->nodes.items[node].parent) {
		const struct frame *frame = profile_node_frame(stacks, node);
		enum task_wait wait = rule_for(frame->name);
		bool is_settled = reading.wait == ON_LOCK || reading.wait == ON_TIMER ||
				  depth++ >= FRAMES_SEARCHED;

		reading.has_own_code |= frame_layer(frame) == LAYER_OWN;
		if (wait == IN_HANDLER) {
			reading.is_serving = true;
		} else if (wait != ON_UNKNOWN && !is_settled) {
			reading.wait = wait;
			reading.object = object_of(frame->name);
		}
	}
	return reading;
}
