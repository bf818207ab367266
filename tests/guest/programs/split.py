"""Spends 60, 30 and 10 percent of its work in three functions, for argv[1] seconds of CPU time."""

import sys
import time


def spin(rounds):
    total = 0
    for i in range(rounds):
        total += i * i % 7


def sixty(tenth):
    spin(6 * tenth)


def thirty(tenth):
    spin(3 * tenth)


def ten(tenth):
    spin(tenth)


end = time.process_time() + float(sys.argv[1])
while time.process_time() < end:
    tenth = 200 + time.monotonic_ns() * 7919 // 256 % 400
    sixty(tenth)
    thirty(tenth)
    ten(tenth)
