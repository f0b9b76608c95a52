import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;

/** A service whose requests queue behind a refresh, which holds their lock while it waits. */
public class Pricing {
    static final Object RATES = new Object();
    static double rate = 1;

    static double convert(int cents) {
        synchronized (RATES) {
            return cents * rate;
        }
    }

    static void refreshRates() {
        synchronized (RATES) {
            LockSupport.parkNanos(400_000_000);
            rate = 1 + Math.random() / 100;
        }
    }

    static void quote(HttpExchange exchange) throws IOException {
        byte[] body = Double.toString(convert(1999)).getBytes();
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
        exchange.close();
    }

    public static void main(String[] arguments) throws Exception {
        int port = Integer.parseInt(System.getenv("PORT"));
        HttpServer server =
                HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
        server.createContext("/", Pricing::quote);
        server.setExecutor(Executors.newFixedThreadPool(8));
        server.start();
        while (true) {
            Thread.sleep(1600);
            refreshRates();
        }
    }
}
