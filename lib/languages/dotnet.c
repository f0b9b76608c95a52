/* C#, and the other languages of .NET. */
#include "languages/language.h"

/* The JIT inlines the public methods, so most of these are the ones beneath, which it does not. */
static const struct wait_rule futex_waits[] = {
	/* The main thread, which waits for the whole program. */
	{ "HostingAbstractionsHostExtensions.Run", WAIT_IDLE },
	{ "WebApplication.Run", WAIT_IDLE },
	{ ".<Main>", WAIT_IDLE },
	{ "Tasks.Task.SpinThenBlockingWait", WAIT_RESULT },
	{ "Tasks.Task.InternalWait", WAIT_RESULT },
	{ "Tasks.Task.WaitA", WAIT_RESULT },
	{ "Concurrent.BlockingCollection.TryTake", WAIT_IDLE },
	{ "Concurrent.BlockingCollection.TryAdd", WAIT_RESULT },
	{ "Diagnostics.Process.WaitForExit", WAIT_CHILD },
	{ "Net.Sockets.SocketAsyncContext.PerformSyncOperation", WAIT_NETWORK },
	{ "Threading.SemaphoreSlim.Wait", WAIT_LOCK },
	{ "Threading.ReaderWriterLockSlim.", WAIT_LOCK },
	{ "Threading.Lock.TryEnterSlow", WAIT_LOCK },
	{ "Threading.LowLevelLock.", WAIT_LOCK },
	{ "ThreadNative::Join", WAIT_CHILD },
	{ "ThreadNative::Sleep", WAIT_SLEEP },
	{ "ObjectNative::WaitTimeout", WAIT_IDLE },
	{ "Threading.LowLevelLifoSemaphore.", WAIT_IDLE },
	{ "Threading.WaitHandle.Wait", WAIT_IDLE },
	/* Unasked, the runtime waits for a monitor, a collection, or another thread's compiler. */
	{ FRAME_CLR, WAIT_LOCK },
	{},
};

static const char *const request_handlers[] = {
	"Http.HttpProtocol.ProcessRequests",
	"Routing.EndpointMiddleware.Invoke",
	"Mvc.Infrastructure.ControllerActionInvoker.",
	NULL,
};

static const char *const task_runners[] = { "Threading.ThreadPoolWorkQueue.Dispatch", NULL };

static const char *const queue_takes[] = { "BlockingCollection.TryTake", NULL };

static const char *const listeners[] = { FRAME_CLR_THREAD, "SignalHandlerLoop",
					 "libSystem.Native.so+", NULL };

static const struct wait_rules waits = {
	.in_futex = futex_waits,
	.request_handlers = request_handlers,
	.task_runners = task_runners,
	.queue_takes = queue_takes,
	.listeners = listeners,
};

static const struct layer_rule modules[] = {
	LAYER_RULE(LAYER_INTERPRETER, "dotnet", "libcoreclr.so", "libclrjit.so", "libclrgc*.so",
		   "libhostfxr.so", "libhostpolicy.so"),
	LAYER_RULE(LAYER_RUNTIME, "libSystem.*.so", "System.*.dll", "Microsoft.AspNetCore*.dll",
		   "Microsoft.Extensions.*.dll"),
	LAYER_RULE(LAYER_LIBRARY, MODULE_OF_NUGET "*"),
	{},
};

static const struct layer_rule names[] = {
	LAYER_RULE(LAYER_RUNTIME, "System.*", "Interop.*", "Microsoft.AspNetCore.*",
		   "Microsoft.Extensions.*", "Microsoft.FSharp.*", "DynamicClass.*"),
	LAYER_RULE(LAYER_INTERPRETER, "\\[clr]", "\\[clr thread]"),
	/* For imports and single-file programs, which do not say what came from a package. */
	LAYER_RULE(LAYER_LIBRARY, "Amazon.*", "AutoMapper.*", "Autofac.*", "Azure.*", "Castle.*",
		   "Confluent.*", "Dapper.*", "FluentValidation.*", "Google.*", "Grpc.*",
		   "MassTransit.*", "MediatR.*", "Microsoft.*", "MongoDB.*", "MySqlConnector.*",
		   "NLog.*", "Newtonsoft.*", "Npgsql.*", "OpenTelemetry.*", "Polly.*", "RabbitMQ.*",
		   "Serilog.*", "StackExchange.*"),
	{},
};

static const char *const own_threads[] = { ".NET ", NULL };

const struct language dotnet_language = {
	.waits = &waits,
	.modules = modules,
	.names = names,
	.lazy_heap_threads = own_threads,
};
