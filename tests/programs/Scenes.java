import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.lang.reflect.Method;
import java.math.BigInteger;
import java.security.MessageDigest;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Usage: Scenes SCENE SECONDS. Keeps a CPU busy in one way, in any Java from 8. */
public class Scenes {
  static long length;
  static long end;
  public static volatile long result;
  static int tenth;
  static final int SHORTER = Integer.getInteger("shorter", 1);

  static long cpuNanoseconds() {
    try (RandomAccessFile file = new RandomAccessFile("/proc/thread-self/stat", "r")) {
      String line = file.readLine();
      String[] fields = line.substring(line.lastIndexOf(')')).split(" ");
      return (Long.parseLong(fields[12]) + Long.parseLong(fields[13])) * 10_000_000;
    } catch (IOException failure) {
      throw new IllegalStateException(failure);
    }
  }

  // On a busy machine it goes on until its thread has had most of that much CPU time.
  static boolean running() {
    if (System.nanoTime() < end) return true;
    long lacking = length * 2 / 3 - cpuNanoseconds();
    end = System.nanoTime() + lacking;
    return lacking > 0;
  }

  static void spin(int rounds) {
    long total = result;
    for (int i = 0; i < rounds; i++) total += total >> 5 ^ i;
    result = total;
  }

  static void spinToEnd() {
    while (running()) spin(5000);
  }

  static void sixty() {
    spin(6 * tenth);
  }

  static void thirty() {
    spin(3 * tenth);
  }

  static void ten() {
    spin(tenth);
  }

  static void split() {
    System.out.println("running");
    while (running()) {
      // Rounds of one length can fall in step with the sampling period.
      tenth = (5000 + (int) (System.nanoTime() * 7919 >>> 8 & 8191)) / SHORTER;
      sixty();
      thirty();
      ten();
    }
  }

  static void tellAndSpin(boolean isLast) {
    if (!isLast) return;
    for (StackTraceElement frame : new Throwable().getStackTrace())
      System.out.printf(
          "%s.%s %d%n", frame.getClassName(), frame.getMethodName(), frame.getLineNumber());
    spinToEnd();
  }

  static class Inner {
    void größe(boolean isLast) {
      Runnable task = () -> tellAndSpin(isLast);
      task.run();
    }
  }

  static void middle(boolean isLast) {
    new Inner().größe(isLast);
  }

  // Its callees are compiled, and then deoptimised as they take a path that they never took.
  static void lines() {
    for (int i = 0; i <= 200000; i++) middle(i == 200000);
  }

  static void inner() {
    spin(2000);
  }

  static void outer() {
    inner();
  }

  static void inlined() {
    while (running()) outer();
  }

  static int even(int n) {
    return n == 0 ? 1 : odd(n - 1);
  }

  static int odd(int n) {
    return n == 0 ? 0 : even(n - 1);
  }

  static void tiny() {
    while (running()) for (int i = 0; i < 200; i++) result += even(8);
  }

  static void recurse(int depth) {
    if (depth > 1) recurse(depth - 1);
    else spinToEnd();
  }

  static void deep() {
    recurse(900);
  }

  static void stubs() throws Exception {
    MessageDigest digest = MessageDigest.getInstance("SHA-256");
    BigInteger odd = BigInteger.ONE.shiftLeft(1023).add(BigInteger.ONE);
    IntUnaryOperator[] operators = {n -> n + 1, n -> n * 3, n -> n ^ 5, n -> n >> 1};
    byte[] from = new byte[20000], to = new byte[20000];
    while (running()) {
      result += BigInteger.valueOf(result | 3).modPow(BigInteger.valueOf(65537), odd).intValue();
      for (int i = 0; i < 50; i++) System.arraycopy(from, i, to, 0, 19000);
      result += digest.digest(from)[0];
      for (int i = 0; i < 4000; i++)
        result += operators[i & 3].applyAsInt(i) + (long) Math.exp(i & 7);
    }
  }

  static void fail(int depth) {
    if (depth == 0) throw new IllegalStateException();
    fail(depth - 1);
  }

  static void exceptions() {
    while (running()) {
      try {
        fail(5);
      } catch (IllegalStateException expected) {
        result++;
      }
    }
  }

  static void streams() {
    int count = 0;
    for (; running(); count++)
      result += IntStream.range(0, 3000).mapToObj(n -> "n" + n * 7919).sorted().toArray().length;
    System.out.println(count);
  }

  // Each takes the stack of the last, and the kernel has the same name for both.
  static void threads() throws Exception {
    length /= 2;
    for (Runnable task : new Runnable[] {Scenes::spinToEnd, Scenes::streams}) {
      Thread thread = new Thread(task, "a long name of a thread, größe € " + result++ % 2 + " token=x");
      end = System.nanoTime() + length;
      thread.start();
      thread.join();
      result = 1;
    }
  }

  static void spinAs(String name) {
    Thread.currentThread().setName("a name that changes " + name);
    spin(5000000);
  }

  static void renames() throws Exception {
    Thread thread =
        new Thread(
            () -> {
              while (running()) spinAs(Math.random() < 0.5 ? "often" : "again");
            });
    thread.start();
    thread.join();
  }

  static native void inC();

  static void jni() {
    System.load(System.getProperty("library"));
    inC();
  }

  static void pauseDeepDown(int depth) {
    if (depth > 0) {
      pauseDeepDown(depth - 1);
    } else {
      Thread.yield();
      spinToEnd();
    }
  }

  static void virtual() throws Exception {
    Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
    ((Thread) start.invoke(null, (Runnable) () -> pauseDeepDown(200))).join();
  }

  public static class Early implements Runnable {
    public void run() {
      long total = 7;
      for (int i = 0; i < 3000; i++) total += total >> 5 ^ i;
      result = total;
    }
  }

  public static class Later implements Runnable {
    public void run() {
      long total = 7;
      for (int i = 0; i < 3000; i++) total += total >> 5 ^ i;
      result = total;
    }
  }

  static byte[] read(String name) throws Exception {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (InputStream in = Scenes.class.getResourceAsStream(name + ".class")) {
      for (int next; (next = in.read()) >= 0; ) bytes.write(next);
    }
    return bytes.toByteArray();
  }

  static class Loader extends ClassLoader {
    Runnable copy(String name) throws Exception {
      byte[] bytes = read(name);
      Class<?> copy = defineClass(name, bytes, 0, bytes.length);
      return (Runnable) copy.getConstructor().newInstance();
    }
  }

  static void runEarly(Runnable work) {
    for (int i = 0; i < 5000; i++) work.run();
  }

  static void runLater(Runnable work) {
    for (int i = 0; i < 5000; i++) work.run();
  }

  // Two classes that differ only in name come and go. Each has a caller of its own.
  static void churn() throws Exception {
    for (java.util.Random random = new java.util.Random(1); running(); System.gc()) {
      String name = random.nextBoolean() ? "Early" : "Later";
      Runnable work = new Loader().copy("Scenes$" + name);
      if (name.equals("Early")) runEarly(work);
      else runLater(work);
    }
  }

  // The same once, with a pause in which the profiler finds only what is left of the first.
  static void replace() throws Exception {
    new Loader().copy("Scenes$Early");
    System.gc();
    runEarly(new Loader().copy("Scenes$Early"));
    System.gc();
    System.gc();
    Thread.sleep(600);
    runLater(new Loader().copy("Scenes$Later"));
  }

  public static void main(String[] arguments) throws Exception {
    length = (long) (Double.parseDouble(arguments[1]) * 1e9);
    end = System.nanoTime() + length;
    Scenes.class.getDeclaredMethod(arguments[0]).invoke(null);
    Thread.sleep(100);
  }
}
