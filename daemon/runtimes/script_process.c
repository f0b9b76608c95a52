#include "runtimes/script_process.h"

#include "bpf/runtimes/script_description.h"

bool script_describe_file(struct runtime_file *file, uint64_t secret, void *words)
{
	struct script_description *description = file->data;

	description->secret = secret;
	memcpy(words, description, file->runtime->description_size);
	return true;
}

int script_describe_without_homes(struct runtime_process *process, void *words,
				  UNUSED struct error *err)
{
	struct script_description *description = words;

	memcpy(words, process->file->data, process->file->runtime->description_size);
	description->tls.bias = process->bias;
	description->tls.has_bias = true;
	return 0;
}

int script_describe(struct runtime_process *process, void *words, struct error *err)
{
	runtime_find_homes(process);
	return script_describe_without_homes(process, words, err);
}

void script_forget_process(struct runtime_process *process)
{
	free(process->data);
}
