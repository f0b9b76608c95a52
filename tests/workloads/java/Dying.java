import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;

/** Works until its input ends, and then dies, or does not, in the way that its argument names. */
public class Dying {
    static volatile String name;

    static void corrupt() throws Exception {
        Class<?> type = Class.forName("sun.misc.Unsafe");
        Field field = type.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        type.getMethod("putAddress", long.class, long.class).invoke(field.get(null), 24L, 1L);
    }

    static void hoard() {
        List<long[]> kept = new ArrayList<>();
        while (true) kept.add(new long[1 << 16]);
    }

    /** The JVM finds each of these null pointers by a SIGSEGV. */
    static int measure() {
        try {
            return name.length();
        } catch (NullPointerException e) {
            return 0;
        }
    }

    public static void main(String[] words) throws Exception {
        for (int i = 0; i < 100; i++) measure();
        System.out.println("ready");
        System.in.read();
        if (words[0].equals("fault")) corrupt();
        if (words[0].equals("hoard")) hoard();
        System.exit(1);
    }
}
