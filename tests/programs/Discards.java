import java.lang.invoke.MethodHandles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * The thread Early runs methods that are then discarded, and Late's are compiled to their place.
 * With an argument, it prints each thread's name when that has ended, and waits for input.
 */
public class Discards {
  static volatile long result;

  public static class Early implements Runnable {
    public void run() {
      long sum = 7;
      for (int i = 0; i < 20000; i++) sum += (sum >> 5) ^ i;
      result = sum;
    }
  }

  public static class Late implements Runnable {
    public void run() {
      long sum = 7;
      for (int i = 0; i < 20000; i++) sum += (sum >> 5) ^ i;
      result = sum;
    }
  }

  static final List<Runnable> kept = new ArrayList<>();

  static void runCopies(String name) {
    try {
      byte[] bytes = Files.readAllBytes(Path.of("Discards$" + name + ".class"));
      for (int copy = 0; copy < 100; copy++) {
        Class<?> hidden = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
        Runnable work = (Runnable) hidden.getConstructor().newInstance();
        if (name.equals("Late")) kept.add(work);
        for (int i = 0; i < 100; i++) work.run();
      }
    } catch (Exception error) {
      throw new IllegalStateException(error);
    }
  }

  public static void main(String[] arguments) throws Exception {
    for (String name : List.of("Early", "Late")) {
      Thread thread = new Thread(() -> runCopies(name), name);
      thread.start();
      thread.join();
      if (arguments.length > 0) {
        System.out.println(name);
        System.in.read();
      }
      for (int i = 0; i < 4; i++) {
        System.gc();
        Thread.sleep(100);
      }
    }
  }
}
