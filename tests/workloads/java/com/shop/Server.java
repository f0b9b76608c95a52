package com.shop;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URL;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.GZIPOutputStream;

/** A threaded HTTP server that searches a catalogue, and prints its port. Given a port, it is that
 * server's load instead. */
public class Server {
    static class Item {
        final String name;
        final int cents;

        Item(int number) {
            name = "item " + Integer.toString(number * 7919, 36) + " size " + number % 13;
            cents = number * 104729 % 9973;
        }

        String toJson() {
            return String.format("{\"name\":\"%s\",\"price\":%.2f}", name, cents / 100.0);
        }
    }

    static final List<Item> ITEMS =
            IntStream.range(0, 5000).mapToObj(Item::new).collect(Collectors.toList());

    static String search(String query) {
        Pattern pattern = Pattern.compile("[a-m]\\w* size " + query + "$");
        return ITEMS.stream().filter(item -> pattern.matcher(item.name).find())
                .sorted(Comparator.comparingInt((Item item) -> item.cents))
                .map(Item::toJson).collect(Collectors.joining(",", "[", "]"));
    }

    static void handle(HttpExchange exchange) throws IOException {
        byte[] body = search(exchange.getRequestURI().getQuery()).getBytes();
        try {
            byte[] digest = MessageDigest.getInstance("SHA-256").digest(body);
            exchange.getResponseHeaders().set("ETag", Base64.getEncoder().encodeToString(digest));
        } catch (NoSuchAlgorithmException error) {
            throw new IOException(error);
        }
        exchange.sendResponseHeaders(200, 0);
        try (var out = new GZIPOutputStream(exchange.getResponseBody())) {
            out.write(body);
        }
    }

    static void load(String port) {
        for (int i = 0;; i++) {
            try (var in = new URL("http://127.0.0.1:" + port + "/?" + i % 13).openStream()) {
                in.readAllBytes();
            } catch (IOException error) {
                return;
            }
        }
    }

    public static void main(String[] arguments) throws IOException {
        if (arguments.length > 0) {
            for (int i = 0; i < 2; i++) new Thread(() -> load(arguments[0])).start();
            return;
        }
        System.setProperty("sun.net.httpserver.nodelay", "true");
        var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", Server::handle);
        server.setExecutor(Executors.newFixedThreadPool(8));
        server.start();
        System.out.println(server.getAddress().getPort());
    }
}
