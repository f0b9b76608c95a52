/* The part of an OpenTelemetry SDK that has the thread-local variable. */
__thread void *otel_thread_ctx_v1;

#ifdef LARGE
/* Too large for the room that the loader keeps for libraries that come late. */
__thread char ballast[1 << 16];
#endif

void attach(void *context);

void attach(void *context)
{
	otel_thread_ctx_v1 = context;
}
