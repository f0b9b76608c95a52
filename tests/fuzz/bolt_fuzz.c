/* containerd's database, which can change while it is read. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "targets/bolt.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const keys[] = { "v1", "k", "image", NULL };
	AUTO_CLOSE int fd = memfd_create("bolt", MFD_CLOEXEC);
	AUTO(buf) struct buf value = {};

	if (write(fd, data, size) == (ssize_t)size)
		bolt_find(fd, keys, &value);
	return 0;
}
