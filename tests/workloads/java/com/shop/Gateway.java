package com.shop;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Gateway PORT UPSTREAM: a server whose handlers wait for other threads. Each prints its name and
 * the nanoseconds that it waited. */
public class Gateway {
    interface Step {
        void run() throws Exception;
    }

    static final ScheduledExecutorService TIMER = Executors.newScheduledThreadPool(1);
    static final HttpClient CLIENT = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    static HttpRequest upstream;

    static void callUpstream() throws Exception {
        CLIENT.send(upstream, HttpResponse.BodyHandlers.discarding());
    }

    static void getFuture() throws Exception { TIMER.schedule(() -> 0, 100, TimeUnit.MILLISECONDS).get(); }

    static void joinFuture() {
        new CompletableFuture<Integer>().completeOnTimeout(0, 100, TimeUnit.MILLISECONDS).join();
    }

    static void awaitLatch() throws Exception {
        CountDownLatch done = new CountDownLatch(1);
        TIMER.schedule(done::countDown, 100, TimeUnit.MILLISECONDS);
        done.await();
    }

    static Void consume(BlockingQueue<Object> mail) throws Exception {
        while (true) mail.take();
    }

    static void route(HttpServer server, String name, Step step) {
        server.createContext("/" + name, exchange -> answer(exchange, name, step));
    }

    static void answer(HttpExchange exchange, String name, Step step) throws IOException {
        long began = System.nanoTime();
        try {
            step.run();
        } catch (Exception error) {
            throw new IOException(error);
        }
        System.out.println(name + " " + (System.nanoTime() - began));
        exchange.sendResponseHeaders(200, -1);
        exchange.close();
    }

    public static void main(String[] arguments) throws Exception {
        // As in a server that has run for a while, park() is compiled before the first request.
        for (int i = 0; i < 5000; i++) {
            LockSupport.unpark(Thread.currentThread());
            LockSupport.park();
        }
        int port = Integer.parseInt(arguments[0]);
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);

        upstream = HttpRequest.newBuilder(URI.create(arguments[1])).build();
        route(server, "callUpstream", Gateway::callUpstream);
        route(server, "getFuture", Gateway::getFuture);
        route(server, "joinFuture", Gateway::joinFuture);
        route(server, "awaitLatch", Gateway::awaitLatch);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.start();
        Executors.newSingleThreadExecutor().submit(() -> consume(new LinkedBlockingQueue<>()));
        new CountDownLatch(1).await();
    }
}
