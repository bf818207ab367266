// SPDX-License-Identifier: GPL-2.0-or-later

/** Spends four seconds in inner, prints a line, and stays. */
public class Outer {
  static void inner() {
    for (int i = 0; i < 9999; i++) continue;
  }

  static void outer(long end) {
    while (System.nanoTime() < end) inner();
  }

  public static void main(String[] arguments) throws InterruptedException {
    outer(System.nanoTime() + 4_000_000_000L);
    System.out.println();
    Thread.sleep(Long.MAX_VALUE);
  }
}
