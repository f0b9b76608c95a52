package com.shop;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

/** Loads a class under a new name, runs it and has it unloaded, so that each takes the addresses
 * of the one before. Its caller shows whether its number is odd. It starts at a line on its input.
 */
public class Plugins extends ClassLoader {
    public static class Plugin0000 implements Runnable {
        static volatile long sink;

        public void run() {
            long x = 1;
            for (long i = 0; i < 6_000_000; i++) x = x * 31 + (x >>> 7);
            sink = x;
        }
    }

    static void even(Runnable plugin) { plugin.run(); }

    static void odd(Runnable plugin) { plugin.run(); }

    static void once(String code, int number) throws Exception {
        byte[] bytes = code.replace("Plugin0000", "Plugin" + number).getBytes(ISO_8859_1);
        var plugin = (Runnable) new Plugins().defineClass(null, bytes, 0, bytes.length)
                .getConstructor().newInstance();
        if (number % 2 == 0) even(plugin);
        else odd(plugin);
    }

    public static void main(String[] arguments) throws Exception {
        byte[] code = Plugins.class.getResourceAsStream("Plugins$Plugin0000.class").readAllBytes();
        System.in.read();
        for (int number = 1000; number < 1060; number++) {
            once(new String(code, ISO_8859_1), number);
            System.gc();
        }
    }
}
