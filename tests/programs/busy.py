"""Spends 0.3 s of CPU time in `crunch`, called by `drive`."""

import time


def crunch() -> int:
    total = 0
    for i in range(50000):
        total = (total * 31 + i) % 1000003
    return total


def drive() -> None:
    end = time.process_time() + 0.3
    while time.process_time() < end:
        crunch()


drive()
