/* An addon for Node. Its burn() calls into Node, and then computes in a frame that it leaves
 * unwritten, so that the frames of that call are still on the stack. Node-API is declared here,
 * since Debian keeps its headers in another package. */
#include <stddef.h>

typedef void *callback(void *env, void *info);

int napi_create_function(void *env, const char *name, size_t length, callback *function, void *data,
			 void **result);
int napi_set_named_property(void *env, void *object, const char *name, void *value);
int napi_create_object(void *env, void **result);
void *napi_register_module_v1(void *env, void *exports);

static __attribute__((noinline)) void burn(void)
{
	volatile int unwritten[1024];

	for (unwritten[0] = 0; unwritten[0] < 3000000; unwritten[0]++)
		;
}

static void *call_burn(void *env, void *info)
{
	void *object;

	napi_create_object(env, &object);
	burn();
	return object;
}

void *napi_register_module_v1(void *env, void *exports)
{
	void *function;

	napi_create_function(env, "burn", 4, call_burn, NULL, &function);
	napi_set_named_property(env, exports, "burn", function);
	return exports;
}
