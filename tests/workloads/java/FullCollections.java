/** Workers that full collections of a large heap hold up. It prints each one's start and length. */
public class FullCollections {
    static Object[] sessions;
    static volatile long served;

    static void serve() {
        while (true) {
            served++;
            java.util.concurrent.locks.LockSupport.parkNanos(5_000_000);
        }
    }

    static void purgeSessions() {
        long began = System.currentTimeMillis();
        System.gc();
        System.out.println(began / 1000 + "." + String.format("%03d", began % 1000) + " "
                + (System.currentTimeMillis() - began) / 1000.0);
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (int i = 0; i < 6_000_000; i++) sessions = new Object[] {sessions};
        for (int i = 0; i < 3; i++) {
            Thread worker = new Thread(FullCollections::serve, "worker-" + i);
            worker.setDaemon(true);
            worker.start();
        }
        for (int left = Integer.parseInt(arguments[0]); left > 0; left--) {
            Thread.sleep(1000);
            purgeSessions();
        }
    }
}
