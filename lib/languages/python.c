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

static const struct layer_rule files[] = {
	LAYER_RULE(LAYER_LIBRARY, "*/site-packages/*", "*/dist-packages/*", "*.egg/*"),
	LAYER_RULE(LAYER_RUNTIME, "*/lib/python[23]*", "*/lib64/python[23]*", "*/lib/pypy*",
		   "<frozen *"),
	/* Folded text has only the end of a path. */
	LAYER_RULE(LAYER_RUNTIME, "asyncio/*.py", "collections/*.py", "concurrent/futures/*.py",
		   "importlib/*.py", "json/*.py", "logging/*.py", "multiprocessing/*.py", "re/*.py",
		   "base_events.py", "queue.py", "runpy.py", "selectors.py", "socket.py",
		   "socketserver.py", "ssl.py", "subprocess.py", "threading.py"),
	LAYER_RULE(LAYER_LIBRARY, "<attrs *", "<werkzeug *", "<decorator-*", "django/*.py",
		   "flask/*.py", "gunicorn/*.py", "sqlalchemy/*.py", "werkzeug/*.py"),
	{},
};

static const struct layer_rule modules[] = {
	LAYER_RULE(LAYER_INTERPRETER, "libpython*", "python", "python[23]*", "platform-python*",
		   "pypy*", "uwsgi*"),
	LAYER_RULE(LAYER_LIBRARY, "*.cpython-*.so", "*.abi3.so"),
	{},
};

static const struct layer_rule names[] = {
	LAYER_RULE(LAYER_TASK, "\\[GIL]"),
	/* What a program calls by name, though the interpreter holds it. */
	LAYER_RULE(LAYER_RUNTIME, "builtin_*", "_sre_SRE_*", "list_sort*"),
	LAYER_RULE(LAYER_INTERPRETER, "_Py[A-Z_]*", "Py[A-Z]*_*", "Py_*", "pymain_*"),
	{},
};

const struct language python_language = {
	.waits = &waits,
	.files = files,
	.modules = modules,
	.names = names,
};
