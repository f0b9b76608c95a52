package com.shop;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

/** As holders.c does, for a monitor and a ReentrantLock. The holder waits for a future meanwhile, so
 * it too is woken by another thread. It starts when it has read a line, and ends at the next. */
public class Holders {
    interface Step {
        void run(CyclicBarrier meeting, AtomicLong waited) throws Exception;
    }

    static final int ROUNDS = 8, WAITERS = 5;
    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();

    static void callOut() {
        new CompletableFuture<Integer>().completeOnTimeout(0, 400, TimeUnit.MILLISECONDS).join();
    }

    static void hold_monitor(CyclicBarrier meeting, AtomicLong waited) throws Exception {
        synchronized (MONITOR) {
            meeting.await();
            callOut();
        }
    }

    static void wait_monitor(CyclicBarrier meeting, AtomicLong waited) throws Exception {
        meeting.await();
        long began = System.nanoTime();
        synchronized (MONITOR) {
            waited.addAndGet(System.nanoTime() - began);
        }
    }

    static void hold_reentrant(CyclicBarrier meeting, AtomicLong waited) throws Exception {
        LOCK.lock();
        meeting.await();
        callOut();
        LOCK.unlock();
    }

    static void wait_reentrant(CyclicBarrier meeting, AtomicLong waited) throws Exception {
        meeting.await();
        long began = System.nanoTime();
        LOCK.lock();
        waited.addAndGet(System.nanoTime() - began);
        LOCK.unlock();
    }

    static void contend(List<Thread> threads, Step hold, Step wait, AtomicLong waited) {
        CyclicBarrier meeting = new CyclicBarrier(WAITERS + 1);

        for (int i = 0; i <= WAITERS; i++) {
            Step step = i == 0 ? hold : wait;
            threads.add(new Thread(() -> {
                try {
                    for (int round = 0; round < ROUNDS; round++) {
                        step.run(meeting, waited);
                        meeting.await();
                    }
                } catch (Exception error) {
                    throw new IllegalStateException(error);
                }
            }));
        }
    }

    public static void main(String[] arguments) throws Exception {
        AtomicLong monitor = new AtomicLong(), reentrant = new AtomicLong();
        List<Thread> threads = new ArrayList<>();

        contend(threads, Holders::hold_monitor, Holders::wait_monitor, monitor);
        contend(threads, Holders::hold_reentrant, Holders::wait_reentrant, reentrant);
        System.in.read();
        for (Thread thread : threads) thread.start();
        for (Thread thread : threads) thread.join();
        System.out.println("monitor " + monitor + "\nreentrant " + reentrant);
        System.in.read();
    }
}
