// A service whose virtual threads wait in known places, and time themselves. tests/harness/parked.py
// says what it must do. With an argument, it first parks that many more threads.

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.ReentrantLock;

public class Parked {
    interface Work {
        void run() throws Exception;
    }

    interface Handler {
        void serve(Socket socket) throws Exception;
    }

    static final AtomicLongArray totals = new AtomicLongArray(4);
    static final ReentrantLock ledger = new ReentrantLock(true);
    static final List<Thread> running = new ArrayList<>();
    static long end;

    static void call_dependency(Socket socket) throws Exception {
        long began = System.nanoTime();
        socket.getOutputStream().write(1);
        socket.getInputStream().read(); // line of call_dependency
        totals.addAndGet(0, System.nanoTime() - began);
    }

    static void take_nap() throws Exception {
        long began = System.nanoTime();
        Thread.sleep(130); // line of take_nap
        totals.addAndGet(1, System.nanoTime() - began);
    }

    static void take_lock() {
        long began = System.nanoTime();
        ledger.lock(); // line of take_lock
        totals.addAndGet(2, System.nanoTime() - began);
    }

    static void await_result() throws Exception {
        long began = System.nanoTime();
        var result = new CompletableFuture<Integer>().completeOnTimeout(1, 170, TimeUnit.MILLISECONDS);
        result.get(); // line of await_result
        totals.addAndGet(3, System.nanoTime() - began);
    }

    static void idle_worker(BlockingQueue<Work> jobs) throws Exception {
        while (true) jobs.take().run();
    }

    static void idle_connection(Socket socket) throws Exception {
        socket.getInputStream().read();
    }

    static void idle_listener(ServerSocket listener, Handler handler) throws Exception {
        while (true) {
            Socket socket = listener.accept();
            start(() -> handler.serve(socket));
        }
    }

    static void idle_watcher(CountDownLatch done) throws Exception {
        done.await();
    }

    static void leaked(BlockingQueue<Work> events) throws Exception {
        events.take();
    }

    static void crowd(CountDownLatch event) throws Exception {
        event.await();
    }

    static void dependency(Socket socket) throws Exception {
        while (socket.getInputStream().read() >= 0) {
            Thread.sleep(150);
            socket.getOutputStream().write(1);
        }
    }

    static Runnable unchecked(Work work) {
        return () -> {
            try {
                work.run();
            } catch (Exception error) {
                throw new RuntimeException(error);
            }
        };
    }

    static Thread start(Work work) {
        return Thread.startVirtualThread(unchecked(work));
    }

    static Socket connect(Handler handler) throws Exception {
        var listener = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
        start(() -> idle_listener(listener, handler));
        return new Socket(listener.getInetAddress(), listener.getLocalPort());
    }

    static Work repeated(Work work) {
        return () -> {
            while (System.nanoTime() < end) work.run();
        };
    }

    public static void main(String[] arguments) throws Exception {
        ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor();
        for (int i = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 0; i > 0; i--)
            executor.execute(unchecked(() -> crowd(new CountDownLatch(1))));
        var jobs = new LinkedBlockingQueue<Work>();
        for (int i = 0; i < 4; i++) start(() -> idle_worker(jobs));
        start(() -> idle_watcher(new CountDownLatch(1)));
        List<Socket> sockets = new ArrayList<>();
        for (int i = 0; i < 4; i++) sockets.add(connect(Parked::dependency));
        Socket silent = connect(Parked::idle_connection);
        System.out.println("ready");

        var input = new BufferedReader(new InputStreamReader(System.in));
        double seconds = Double.parseDouble(input.readLine());
        end = System.nanoTime() + (long) (seconds * 1e9);
        for (Socket socket : sockets) running.add(start(repeated(() -> call_dependency(socket))));
        start(() -> {
            for (; ; Thread.sleep(250)) start(() -> leaked(new LinkedBlockingQueue<>()));
        });
        try (var pool = Executors.newFixedThreadPool(4, Thread.ofVirtual().factory()); executor) {
            for (int i = 0; i < 6; i++, Thread.sleep(50))
                executor.execute(unchecked(repeated(() -> {
                    take_nap();
                    await_result();
                })));
            for (int i = 0; i < 4; i++)
                pool.execute(unchecked(repeated(() -> {
                    take_lock();
                    Thread.sleep(50);
                    ledger.unlock();
                })));
        }
        for (Thread thread : running) thread.join();
        System.out.println(totals.toString().replaceAll("[^0-9 ]", ""));
        input.readLine();
        silent.close();
    }
}
