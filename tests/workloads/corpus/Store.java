import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A shop on the JDK's HTTP server. Each request calls price(), which goes round ROUNDS times. */
public class Store {
    record Item(int id, String name, int cents) {}

    static final int ROUNDS = Integer.parseInt(System.getenv("ROUNDS"));
    static final Pattern WANTED = Pattern.compile("[1-4]\\d? of kind [0-3]");
    static final List<Item> ITEMS = IntStream.range(0, 300)
        .mapToObj(i -> new Item(i, "item " + i + " of kind " + i % 7, i * 7919 % 1000))
        .toList();

    static long price() {
        long total = 0;
        for (int i = 0; i < ROUNDS; i++) total = (total * 31 + i) % 1000003;
        return total;
    }

    static String list(List<Item> items) {
        return items.stream().map(Item::toString).collect(Collectors.joining(","));
    }

    static String search() {
        return list(ITEMS.stream()
            .filter(item -> WANTED.matcher(item.name()).find())
            .sorted(Comparator.comparingInt(Item::cents))
            .toList());
    }

    static String page() {
        StringBuilder page = new StringBuilder();
        for (Item item : ITEMS.subList(0, 100))
            page.append(String.format("<li>%s: %d", item.name(), item.cents()));
        return page.toString();
    }

    static void serve(HttpExchange exchange) throws IOException {
        exchange.getResponseHeaders().set("Price", Long.toString(price()));
        byte[] body = (switch (exchange.getRequestURI().getPath()) {
            case "/list" -> list(ITEMS);
            case "/search" -> search();
            default -> page();
        }).getBytes();
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }

    public static void main(String[] arguments) throws IOException {
        int port = Integer.parseInt(System.getenv("PORT"));
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 64);
        server.createContext("/", Store::serve);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.start();
    }
}
