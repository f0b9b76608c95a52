#include "formats.h"

static const char sample[] =
	"{\"kind\":\"cpu\",\"unit\":\"ns\",\"from\":1.5,\"to\":9,\"period\":7,\"whole_run\":true,"
	"\"frames\":[{\"name\":\"a\",\"kind\":\"jit\"},{\"name\":\"b\",\"module\":\"m\"}],"
	"\"pruned\":true,"
	"\"nodes\":{\"parent\":[-1,0,1],\"frame\":[-1,0,1],\"self\":[0,1,2],\"total\":[9,8,2],"
	"\"samples\":[9,8,2],\"self_samples\":[0,1,2]},"
	"\"capture\":{\"start\":1,\"length\":50,\"labels\":{\"a\":\"b\"},\"frames\":[{\"name\":"
	"\"a\"}],"
	"\"nodes\":{\"parent\":[-1,0],\"frame\":[-1,0]},\"waits\":[\"\",\"lock\"],"
	"\"threads\":[{\"pid\":1,\"tid\":2,\"process\":\"p\",\"name\":\"t\",\"offset\":[0,30],"
	"\"duration\":[10,20],\"node\":[1,0],\"wait\":[0,1]}]}}";

FUZZ_READER(sample)
