package com.shop;

import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Blocks a thread for good in each way that there is, and says so. Run it with -Xbatch. */
public class Waits {
    interface Task {
        void run() throws Exception;
    }

    static class Shape {
        int sides() { return 3; }
    }

    static class Square extends Shape {
        int sides() { return 4; }
    }

    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();
    static volatile boolean pausing;

    static void inMonitor() { synchronized (MONITOR) { pausing = false; } }

    static void inLock() { LOCK.lock(); }

    static void inSleep() throws Exception { Thread.sleep(Long.MAX_VALUE / 2); }

    static void inJoin() throws Exception { Thread.currentThread().join(); }

    static void inWait() throws Exception {
        Object own = new Object();
        synchronized (own) { own.wait(); }
    }

    static void pause(int round) { while (round % 1000 == 0 && pausing) LockSupport.park(); }

    static void inlined(int round) { pause(round); }

    // Compiled on the belief that Shape has no subclass, which main() ends while this is parked.
    static int believer(Shape shape, int round) {
        inlined(round);
        return shape.sides();
    }

    static void inDeoptimised() {
        for (int round = 0; round < 20_000; round++) believer(new Shape(), round);
        pausing = true;
        believer(new Shape(), 0);
    }

    static void block(Task task) throws Exception {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
        });
        thread.start();
        while (thread.getState() == Thread.State.RUNNABLE) Thread.sleep(5);
    }

    public static void main(String[] arguments) throws Exception {
        Executors.newFixedThreadPool(1).submit(() -> 0).get();
        LOCK.lock();
        synchronized (MONITOR) {
            block(Waits::inMonitor);
            block(Waits::inLock);
            block(Waits::inSleep);
            block(Waits::inJoin);
            block(Waits::inWait);
            block(Waits::inDeoptimised);
            Class.forName("com.shop.Waits$Square").getDeclaredConstructor().newInstance();
            System.out.println("blocked");
            System.in.read();
        }
    }
}
