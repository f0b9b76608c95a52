#include "formats.h"

static const char sample[] =
	"{\"nodes\":[{\"id\":1,\"callFrame\":{\"functionName\":\"(root)\"},\"children\":[2]},"
	"{\"id\":2,\"callFrame\":{\"functionName\":\"\",\"url\":\"a.js\",\"lineNumber\":3}},"
	"{\"id\":3,\"parent\":2,\"callFrame\":{\"functionName\":\"b\",\"kind\":\"kernel\"}}],"
	"\"samples\":[2,3,2,3,1,2],\"timeDeltas\":[5,10,-3,10.5,4,1],\"merged\":false}";

FUZZ_READER(sample)
