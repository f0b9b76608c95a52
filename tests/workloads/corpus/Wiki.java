import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;

/** A wiki on the JDK's HTTP server. Each request calls price(), which goes round ROUNDS times. */
public class Wiki {
    static final int ROUNDS = Integer.parseInt(System.getenv("ROUNDS"));
    static final String[] WORDS =
        "ember smoke *flame* ash <coal> spark [[kindling]] soot tinder".split(" ");
    static final Map<String, String> TEXTS = new TreeMap<>();
    static final int[] RATES = new int[256];

    static int price() {
        int total = 0;
        for (int i = 0; i < ROUNDS; i++) total = (total * 33 + RATES[(total + i) & 255]) % 65521;
        return total;
    }

    static int distance(String a, String b) {
        int[] row = new int[b.length() + 1];
        for (int j = 0; j < row.length; j++) row[j] = j;
        for (int i = 0; i < a.length(); i++) {
            int diagonal = row[0]++;
            for (int j = 0; j < b.length(); j++) {
                int cost = diagonal + (a.charAt(i) == b.charAt(j) ? 0 : 1);
                diagonal = row[j + 1];
                row[j + 1] = Math.min(cost, Math.min(row[j], row[j + 1]) + 1);
            }
        }
        return row[b.length()];
    }

    static String index() {
        Map<String, Integer> counts = new HashMap<>();
        for (int i = 0; i < 20; i++)
            for (String word : TEXTS.get("page" + i).split(" "))
                counts.merge(word, 1, Integer::sum);
        return counts.toString();
    }

    static String search() {
        List<String> nearest = new ArrayList<>(TEXTS.keySet());
        nearest.sort(Comparator.comparingInt(name -> distance(name, "pgae12")));
        return String.join(",", nearest.subList(0, 5));
    }

    static String render() {
        StringBuilder page = new StringBuilder();
        for (int i = 0; i < 10; i++) {
            String text = TEXTS.get("page" + i).replace("<", "&lt;").replace(">", "&gt;");
            page.append(text.replace("[[", "<a>").replace("]]", "</a>").toUpperCase());
        }
        return page.toString();
    }

    static void route(HttpServer server, String path, Supplier<String> view) {
        server.createContext(path, exchange -> {
            byte[] body = view.get().getBytes();
            exchange.getResponseHeaders().set("Price", Integer.toString(price()));
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
    }

    public static void main(String[] arguments) throws IOException {
        for (int i = 0; i < RATES.length; i++) RATES[i] = i * 7919 % 251;
        for (int i = 0; i < 60; i++)
            for (int j = 0; j < 120; j++)
                TEXTS.merge("page" + i, WORDS[(i + j * j) % 9] + " ", String::concat);
        int port = Integer.parseInt(System.getenv("PORT"));
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 64);
        route(server, "/list", Wiki::index);
        route(server, "/search", Wiki::search);
        route(server, "/page", Wiki::render);
        server.start();
    }
}
