/* Throws and catches, so that most samples are within the C++ runtime's own unwinder. */
#include <ctime>
#include <stdexcept>

__attribute__((noinline)) void thrower()
{
	throw std::runtime_error("again");
}

__attribute__((noinline)) void catcher()
{
	while (std::clock() < CLOCKS_PER_SEC / 4) {
		try {
			thrower();
		} catch (const std::exception &) {
		}
	}
}

int main()
{
	catcher();
}
