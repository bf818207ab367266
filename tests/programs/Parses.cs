// Spends its time in a method of its own and in .NET's precompiled libraries.
using System;
using System.Runtime.CompilerServices;

class Parses {
  [MethodImpl(MethodImplOptions.NoInlining)]
  static long Mix(long sum) {
    for (int i = 0; i < 300000; i++) sum += (sum >> 5) ^ i;
    return sum;
  }

  [MethodImpl(MethodImplOptions.NoInlining)]
  static long Format(long sum) {
    for (int i = 0; i < 2000; i++) sum += (long)double.Parse((i * 1.37).ToString());
    return sum;
  }

  static void Main() {
    long sum = 7;
    for (int i = 0; i < 600; i++) sum = Format(Mix(sum));
    Console.WriteLine(sum);
  }
}
