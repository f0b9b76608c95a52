/* The native half of com/shop/Cart.java: it does some work, and calls back. */
#include <jni.h>

#include "../self_timing.h"

JNIEXPORT jlong JNICALL Java_com_shop_Cart_inC(JNIEnv *env, jclass cart);

/* It takes a twentieth of the time at least, however slowly the Java around it runs. */
static __attribute__((noinline)) jlong native_work(void)
{
	static int64_t last_call;
	int64_t now = cpu_time();
	int64_t until = now + (last_call ? now - last_call : 0) / 20;
	volatile jlong sum = 0;

	last_call = now;
	do
		for (int i = 0; i < 10000; i++)
			sum += i;
	while (cpu_time() < until);
	return sum;
}

JNIEXPORT jlong JNICALL Java_com_shop_Cart_inC(JNIEnv *env, jclass cart)
{
	static jmethodID from_c;

	from_c = from_c ?: (*env)->GetStaticMethodID(env, cart, "fromC", "()J");
	return native_work() + (*env)->CallStaticLongMethod(env, cart, from_c) + 1;
}
