/* Python. */
#include "languages/language.h"

static const struct wait_rule futex_waits[] = {
	{ FRAME_GIL, WAIT_LOCK },
	{ "take_gil", WAIT_LOCK },
	{ "PyEval_RestoreThread", WAIT_LOCK },
	{ "Semaphore.acquire (threading.py)", WAIT_LOCK },
	{ "Future.result (", WAIT_RESULT },
	{ "Future.exception (", WAIT_RESULT },
	{ "wait (_base.py)", WAIT_RESULT },
	{ "as_completed (_base.py)", WAIT_RESULT },
	{ "ApplyResult.wait (", WAIT_RESULT },
	{ "Queue.put (queue.py)", WAIT_RESULT },
	/* Anyone's conditions and queues, such as gevent's, are built on locks. */
	{ "Condition.wait (", WAIT_IDLE },
	{ "Queue.get (", WAIT_IDLE },
	{ "SimpleQueue_get", WAIT_IDLE },
	{ "_queue.cpython-", WAIT_IDLE },
	{ "Thread.join (threading.py)", WAIT_CHILD },
	{ "_shutdown (threading.py)", WAIT_CHILD },
	{ "_WorkItem.run (thread.py)", WAIT_LOCK }, /* a pool's thread that has a task */
	{ "_worker (thread.py)", WAIT_IDLE },
	{ "PyThread_acquire_lock", WAIT_LOCK },
	{ "_PyParkingLot_Park", WAIT_LOCK },
	{},
};

/* Of gunicorn, gevent, Werkzeug, Flask, Django, Waitress, http.server, gRPC, Celery and asyncio. */
static const char *const request_handlers[] = { "Worker.handle_request (",
						"run_application (pywsgi.py)",
						"run_wsgi (serving.py)",
						"Flask.wsgi_app (",
						"BaseHandler.get_response (",
						"WSGITask.execute (",
						".do_GET (",
						".do_POST (",
						"_call_behavior (_server.py)",
						"trace_task (trace.py)",
						"Handle._run (events.py)",
						NULL };

static const char *const task_runners[] = { "_WorkItem.run (thread.py)", "worker (pool.py)",
					    "WorkerThread.run (_asyncio.py)", NULL };

static const char *const queue_takes[] = { "Queue.get (", "SimpleQueue_get", "_queue.cpython-",
					   NULL };

static const struct wait_rules waits = {
	.in_futex = futex_waits,
	.request_handlers = request_handlers,
	.task_runners = task_runners,
	.queue_takes = queue_takes,
};

static const char *const system_modules[] = { "libpython*", "python3*", NULL };

static const char *const system_functions[] = { "* (threading.py)", "* (queue.py)",
						"* (selectors.py)", "* (socket.py)", NULL };

const struct language python_language = {
	.waits = &waits,
	.system_modules = system_modules,
	.system_functions = system_functions,
};
