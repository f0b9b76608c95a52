/* The native half of com/shop/Cart.java: it does some work, and calls back. */
#include <jni.h>

JNIEXPORT jlong JNICALL Java_com_shop_Cart_inC(JNIEnv *env, jclass cart);

static __attribute__((noinline)) jlong native_work(void)
{
	volatile jlong sum = 0;

	for (int i = 0; i < 10000; i++)
		sum += i;
	return sum;
}

JNIEXPORT jlong JNICALL Java_com_shop_Cart_inC(JNIEnv *env, jclass cart)
{
	static jmethodID from_c;

	from_c = from_c ?: (*env)->GetStaticMethodID(env, cart, "fromC", "()J");
	return native_work() + (*env)->CallStaticLongMethod(env, cart, from_c) + 1;
}
