/* Java, and the other languages of the JVM. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	/* The whole JVM is stopped, whatever the thread waited for before. */
	{ "SafepointSynchronize::block", WAIT_LOCK },
	{ "VMThread::execute", WAIT_LOCK },
	{ "InNewThread", WAIT_IDLE }, /* the launcher, which waits for the whole program */
	{ "java.lang.Thread.join", WAIT_CHILD },
	{ "Future.get", WAIT_RESULT },
	{ "Future.join", WAIT_RESULT },
	{ "FutureTask.get", WAIT_RESULT },
	{ "ForkJoinTask.get", WAIT_RESULT },
	{ "ForkJoinTask.join", WAIT_RESULT },
	{ "ForkJoinTask.invoke", WAIT_RESULT },
	{ "BlockingQueue.put", WAIT_RESULT },
	{ "ObjectMonitor::wait", WAIT_IDLE },
	{ "ObjectMonitor::enter", WAIT_LOCK },
	{ "ObjectMonitor::EnterI", WAIT_LOCK },
	{ "JavaThread::sleep", WAIT_SLEEP },
	{ "JVM_Sleep", WAIT_SLEEP },
	{ "java.lang.Thread.sleep", WAIT_SLEEP },
	{ "concurrent.Semaphore.acquire", WAIT_LOCK },
	{ "StampedLock.acquire", WAIT_LOCK },
	{ "ReentrantLock.lock", WAIT_LOCK },
	{ "ReadLock.lock", WAIT_LOCK },
	{ "WriteLock.lock", WAIT_LOCK },
	{},
};

static const char *const request_handlers[] = { "Chain.doFilter", "HttpServlet.service",
						"io.grpc.stub.ServerCalls$",
						"Context.fireChannelRead", NULL };

static const char *const task_runners[] = { "ThreadPoolExecutor.runWorker", "ForkJoinTask.doExec",
					    "QueuedThreadPool.runJob", NULL };

static const char *const queue_takes[] = { "Queue.take", "Queue.poll", "Deque.take", "Deque.poll",
					   NULL };

static const char *const pauses[] = { "SafepointSynchronize::block", "VMThread::execute",
				      "VMThread::inner_execute", "VMThread::evaluate_operation",
				      NULL };

static const struct wait_rules waits = {
	.in_futex = futex_waits,
	.request_handlers = request_handlers,
	.task_runners = task_runners,
	.queue_takes = queue_takes,
};

static const struct layer_rule modules[] = {
	LAYER_RULE(LAYER_INTERPRETER, "java", "libjvm*", "libjli.so"),
	LAYER_RULE(LAYER_RUNTIME, "libjava.so", "libjimage.so", "libnet.so", "libnio.so",
		   "libverify.so", "libzip.so"),
	{},
};

static const struct layer_rule names[] = {
	LAYER_RULE(LAYER_TASK, "CompileBroker::compiler_thread_loop", "GangWorker::loop",
		   "VMThread::run"),
	LAYER_RULE(LAYER_INTERPRETER, "Interpreter", "call_stub", "JavaCalls::*", "JavaMain",
		   "JavaThread::*", "java_start", "thread_native_entry", "Thread::call_run"),
	/* Other profilers write a package with slashes. */
	LAYER_RULE(LAYER_RUNTIME, "java[./]*", "javax[./]*", "jdk[./]*", "sun[./]*",
		   "com[./]sun[./]*", "kotlin[./]*", "scala[./]*", "clojure[./]*", "groovy[./]*",
		   "Ljava/*", "Ljdk/*", "Lsun/*"),
	/* A class does not say which jar it came from, so common libraries are listed. */
	LAYER_RULE(LAYER_LIBRARY, "akka[./]*", "ch[./]qos[./]*", "com[./]amazonaws[./]*",
		   "com[./]fasterxml[./]*", "com[./]github[./]benmanes[./]*", "com[./]google[./]*",
		   "com[./]mongodb[./]*", "com[./]mysql[./]*", "com[./]squareup[./]*",
		   "com[./]zaxxer[./]*", "feign[./]*", "io[./]grpc[./]*", "io[./]ktor[./]*",
		   "io[./]lettuce[./]*", "io[./]micrometer[./]*", "io[./]micronaut[./]*",
		   "io[./]netty[./]*", "io[./]opentelemetry[./]*", "io[./]prometheus[./]*",
		   "io[./]quarkus[./]*", "io[./]reactivex[./]*", "io[./]undertow[./]*",
		   "io[./]vertx[./]*", "jakarta[./]*", "kotlinx[./]*", "net[./]bytebuddy[./]*",
		   "okhttp3[./]*", "okio[./]*", "oracle[./]*", "org[./]apache[./]*",
		   "org[./]aspectj[./]*", "org[./]bouncycastle[./]*", "org[./]codehaus[./]*",
		   "org[./]eclipse[./]*", "org[./]glassfish[./]*", "org[./]h2[./]*",
		   "org[./]hibernate[./]*", "org[./]jboss[./]*", "org[./]jetbrains[./]*",
		   "org[./]jooq[./]*", "org[./]json[./]*", "org[./]junit[./]*",
		   "org[./]mariadb[./]*", "org[./]postgresql[./]*", "org[./]slf4j[./]*",
		   "org[./]springframework[./]*", "org[./]xnio[./]*", "org[./]yaml[./]*",
		   "reactor[./]*", "redis[./]clients[./]*", "software[./]amazon[./]*"),
	{},
};

static const struct fatal_error fatal_errors[] = {
	{ "report_java_out_of_memory", .cause = "heap_exhausted" },
	/* Its callers: it ends with a jump, so it may be gone from the stack. */
	{ "MemAllocator::Allocation::check_out_of_memory", .cause = "heap_exhausted" },
	{ "Metaspace::report_metadata_oome", .cause = "heap_exhausted" },
	{ "VMError::report_and_die", "fatal_error", .is_handler = true },
	{},
};

static const char *const own_threads[] = { "VM Thread", "VM Periodic", "C1 Compiler", "C2 Compiler",
					   NULL };

const struct language java_language = {
	.waits = &waits,
	.pauses = pauses,
	.modules = modules,
	.names = names,
	.fatal_errors = fatal_errors,
	.lazy_heap_threads = own_threads,
};
