package shop;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import jdk.jfr.Event;
import jdk.jfr.Name;
import jdk.jfr.Recording;

/** Computes, allocates and waits, in three chunks of a flight recording. It runs on Java 8. */
public class Recorded {
    static final Object monitor = new Object();
    static final ReentrantLock lock = new ReentrantLock();
    static volatile Object kept;
    static volatile double sink;

    /** As Pyroscope's build of async-profiler writes it, with the number of a set of labels. */
    @Name("profiler.Malloc")
    static class Allocated extends Event {
        long size = 4096;
        long contextId = 7;
    }

    static void compute(int rounds) {
        double sum = 0;
        for (int i = 0; i < 1000; i++) sum += step(sum + rounds);
        sink = sum;
    }

    static void compute(long untilCpu) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + untilCpu;
        while (threads.getCurrentThreadCpuTime() < end) for (int i = 0; i < 100; i++) compute(i);
    }

    static double step(double x) {
        return x / (x * x + 3);
    }

    static void descend(int depth) {
        if (depth > 0) descend(depth - 1);
        else compute(60_000_000L);
    }

    static void 割り当て() {
        for (int i = 0; i < 4000; i++) kept = new byte[10_000];
    }

    static void enter() {
        synchronized (monitor) {
            sink++;
        }
    }

    static void acquire() {
        lock.lock();
        lock.unlock();
    }

    /** Starts a thread, and returns once that has been held up for a while. */
    static Thread holdUp(Runnable work, Thread.State state) throws Exception {
        Thread thread = new Thread(work, "waiter é");
        thread.start();
        while (thread.getState() != state) Thread.sleep(1);
        Thread.sleep(40);
        return thread;
    }

    static void round() throws Exception {
        Thread worker = new Thread(() -> compute(150_000_000L), "worker");
        worker.start();
        worker.join();
        descend(80);
        割り当て();
        Thread waiter;
        synchronized (monitor) {
            waiter = holdUp(Recorded::enter, Thread.State.BLOCKED);
        }
        waiter.join();
        lock.lock();
        waiter = holdUp(Recorded::acquire, Thread.State.WAITING);
        lock.unlock();
        waiter.join();
        new CountDownLatch(1).await(30, TimeUnit.MILLISECONDS);
    }

    /** The JVM begins a new chunk whenever any recording starts or stops. */
    public static void main(String[] arguments) throws Exception {
        Recording other = new Recording();
        Allocated event = new Allocated();
        event.commit();
        round();
        other.start();
        round();
        other.stop();
        round();
    }
}
