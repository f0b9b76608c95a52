#include "formats.h"

static const char sample[] =
	"{\"shared\":{\"frames\":[{\"name\":\"a\",\"file\":\"a.c\",\"line\":1},{\"name\":\"b\"}]},"
	"\"profiles\":[{\"type\":\"sampled\",\"name\":\"x\",\"unit\":\"seconds\",\"startValue\":1,"
	"\"samples\":[[0,1],[],[1]],\"weights\":[1.5,2,3]},"
	"{\"type\":\"evented\",\"unit\":\"milliseconds\",\"events\":[{\"type\":\"O\",\"frame\":0,"
	"\"at\":1},"
	"{\"type\":\"O\",\"frame\":1,\"at\":2},{\"type\":\"C\",\"frame\":1,\"at\":4},"
	"{\"type\":\"C\",\"frame\":0,\"at\":9}]}]}";

FUZZ_READER(sample)
