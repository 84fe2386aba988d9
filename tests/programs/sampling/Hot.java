/** Prints where its perf map will be, and spends its time in one method. */
public class Hot {
    static volatile int result;

    static int hotLoop(int rounds) {
        int value = 1;
        for (int i = 0; i < rounds; i++) value = value * value + i;
        return value;
    }

    public static void main(String[] args) {
        System.out.println("/tmp/perf-".concat(Long.toString(ProcessHandle.current().pid())).concat(".map"));
        for (int i = 0; i < 5000; i++) result = hotLoop(100000);
    }
}
