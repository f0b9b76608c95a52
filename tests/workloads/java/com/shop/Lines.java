package com.shop;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** Spends known times on its marked lines, after a line of input. It then prints the CPU time of
 * each phase, and the lines that the JVM itself gives for a thread that waits. */
public class Lines {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static final long[] SPENT = new long[3];
    static long sink, last;

    static long spin(long rounds) {
        long x = sink;
        for (long i = 0; i < rounds; i++) x = x * 6364136223846793005L + (x >>> 29); // @spin
        return x;
    }

    static long light(long rounds) {
        return spin(rounds); // @light
    }

    static void end(int phase) {
        long now = THREADS.getCurrentThreadCpuTime();
        SPENT[phase] += now - last;
        last = now;
    }

    static void phases(long rounds) {
        sink += spin(3 * rounds); // @heavy
        end(0);
        sink += light(rounds); // @first_call
        end(1);
        sink += light(2 * rounds); // @second_call
        end(2);
    }

    static void rest(boolean really) {
        while (really) LockSupport.park();
    }

    static void inlined(boolean really) {
        sink++;
        rest(
                really);
    }

    static void compiled(boolean really) {
        sink++;
        inlined(really);
    }

    static void waiter() {
        for (int i = 0; i < 30_000; i++) compiled(false);
        Stream.of(true).forEach(
                really -> compiled(really));
    }

    static void awaitStart() throws IOException {
        System.in.read();
    }

    public static void main(String[] arguments) throws Exception {
        var thread = new Thread(Lines::waiter);
        thread.setDaemon(true);
        awaitStart();
        thread.start();
        last = THREADS.getCurrentThreadCpuTime();
        while (SPENT[0] + SPENT[1] + SPENT[2] < Double.parseDouble(arguments[0]) * 1e9) {
            phases(20_000); // @phases
        }
        while (thread.getState() != Thread.State.WAITING) Thread.sleep(10);
        var lines = Stream.of(thread.getStackTrace()).mapToInt(StackTraceElement::getLineNumber);
        System.out.printf("{\"spent\": %s, \"wait\": %s}%n", Arrays.toString(SPENT),
                Arrays.toString(lines.filter(line -> line > 0).toArray()));
        System.in.readAllBytes();
    }
}
