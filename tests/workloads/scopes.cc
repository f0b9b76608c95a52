// Functions that are private to this file and inlined, to which GCC gives no linkage names.
#define INLINED __attribute__((always_inline))

static volatile int sink;

namespace shop
{
namespace
{
struct Tax {
	INLINED void run()
	{
		sink = 1;
	}
};

struct Ship {
	INLINED void run()
	{
		sink = 2;
	}
};
} // namespace

static inline INLINED void round_up()
{
	sink = 3;
}

__attribute__((noinline)) void checkout()
{
	auto first = []() INLINED { sink = 4; };
	auto second = []() INLINED { sink = 5; };

	Tax().run();
	Ship().run();
	round_up();
	second();
	first();
}
} // namespace shop

int main()
{
	shop::checkout();
}
