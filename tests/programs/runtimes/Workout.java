import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Compiled code, the collector, threads, and the faults that the JVM turns into exceptions. */
public class Workout {
    static int fib(int n) {
        return n < 2 ? n : fib(n - 1) + fib(n - 2);
    }

    static int overflow() {
        return overflow() + 1;
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(IntStream.range(20, 30).parallel().map(Workout::fib).sum());
        List<String> texts = new ArrayList<>();
        long length = 0, nulls = 0;
        for (int i = 0; i < 100000; i++)
            texts.add(i % 1000 == 0 ? null : "item " + i);
        System.gc();
        for (String text : texts) {
            try {
                length += text.length();
            } catch (NullPointerException expected) {
                nulls++;
            }
        }
        try {
            overflow();
        } catch (StackOverflowError expected) {
            System.out.println(length + " " + nulls);
        }
        System.exit(new ProcessBuilder("true").start().waitFor() + 3);
    }
}
