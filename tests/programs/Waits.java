/** Works, prints a line, and stays until its input ends. */
public class Waits {
  public static void main(String[] arguments) throws Exception {
    long sum = 7;
    for (int i = 0; i < 300_000_000; i++) sum += (sum >> 5) ^ i;
    System.out.println(sum);
    System.in.read();
  }
}
