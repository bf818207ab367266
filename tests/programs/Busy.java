// SPDX-License-Identifier: GPL-2.0-or-later

/** Spends about half a second in {@code crunch}. */
public class Busy {
  static long crunch(int count) {
    long sum = 0;
    for (int i = 0; i < count; i++) sum = (sum * 31 + i) % 1000003;
    return sum;
  }

  public static void main(String[] arguments) {
    long total = 0;
    for (int i = 0; i < 10000; i++) total += crunch(10000);
    System.out.println(total);
  }
}
