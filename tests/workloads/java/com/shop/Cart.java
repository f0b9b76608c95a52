package com.shop;

import java.lang.management.ManagementFactory;
import java.lang.reflect.Proxy;
import java.util.function.LongSupplier;

/** Takes known routes, so that any stack can be checked. Arguments: the JNI library, and seconds
 * of CPU time. It starts at a line on its input. */
public class Cart {
    interface Price {
        long of(long x);
    }

    static class Flat implements Price {
        public long of(long x) { return x + 1; }
    }

    static class Tiered implements Price {
        public long of(long x) { return x * 3; }
    }

    static class Free implements Price {
        public long of(long x) { return x ^ 5; }
    }

    static final Price[] PRICES = {new Flat(), new Tiered(), new Free()};
    static final byte[] FROM = new byte[1 << 16], TO = new byte[1 << 16];
    static volatile long sink;

    static long mix(long x) { return x * 6364136223846793005L + (x >>> 29); }

    static long spin() {
        long x = sink;
        for (long i = 0; i < 4000; i++) x = mix(x);
        return x;
    }

    static long weigh() { return spin(); }

    static long total() { return weigh(); }

    static long größe𝒳() { return spin(); }

    static long recurse(int depth) { return depth == 1 ? spin() : recurse(depth - 1) + 1; }

    static long byLambda() {
        LongSupplier supplier = () -> spin();
        return supplier.getAsLong();
    }

    static final Price PROXY = (Price) Proxy.newProxyInstance(Cart.class.getClassLoader(),
            new Class<?>[] {Price.class}, new Handler());

    static class Handler implements java.lang.reflect.InvocationHandler {
        public Object invoke(Object proxy, java.lang.reflect.Method method, Object[] arguments) {
            return spin();
        }
    }

    static long byProxy() { return PROXY.of(1); }

    static native long inC();

    static long fromC() { return spin(); }

    static long byJni() { return inC(); }

    // Nearly all of the time in these goes on calls: prologues, epilogues, adapters and dispatch.
    static long inner(long x) { return PRICES[(int) (x & 0xff) % 3].of(x); }

    static long middle(long x) { return inner(x) + 1; }

    static long outer(long x) { return middle(x) + 1; }

    static long byCalls() {
        long x = 0;
        for (int i = 0; i < 1000; i++) x += outer(i);
        return x;
    }

    static long byCopy() {
        for (int i = 0; i < 4; i++) System.arraycopy(FROM, 0, TO, 0, FROM.length);
        return 0;
    }

    static void routes() {
        sink += total() + größe𝒳() + recurse(200) + byLambda() + byProxy() + byJni() + byCalls()
                + byCopy();
    }

    public static void main(String[] arguments) throws Exception {
        var threads = ManagementFactory.getThreadMXBean();
        System.load(arguments[0]);
        routes();
        long until = threads.getCurrentThreadCpuTime();
        until += Double.parseDouble(arguments[1]) * 1e9;
        System.in.read();
        while (threads.getCurrentThreadCpuTime() < until) {
            for (int i = 0; i < 20; i++) routes();
        }
    }
}
