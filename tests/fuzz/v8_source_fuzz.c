/* Whatever the text, each method that is listed is at a parenthesis, in order, and has a class. */
#include "runtimes/v8/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(v8_source) struct v8_source source = {};
	uint32_t next = 0;

	for (size_t i = 0; i < size; i++)
		v8_source_add(&source, &(uint16_t){ data[i] < 0xd8 ? data[i] : data[i] << 8 }, 1);
	v8_source_finish(&source);
	vec_for_each(method, &source.methods) {
		if (method->position < next || data[method->position] != '(' ||
		    method->class_name >= source.class_names.size)
			abort();
		next = method->position + 1;
	}
	return 0;
}
