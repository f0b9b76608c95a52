package com.shop;

/** From JDK 21, each collection arms a barrier at the entry of every compiled method, whose next
 * call then goes into the VM. This starts at a line on its input. */
public class Barriers {
    static long sink;

    static void work() {
        for (int i = 0; i < 5; i++) sink += String.format("%s %d %.2f", i, i, 0.5).length();
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 1000; i++) work();
        System.in.read();
        for (int i = 0; i < 1000; i++) {
            System.gc();
            work();
        }
    }
}
