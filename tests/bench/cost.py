#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What tacho costs beside perf, on the same workloads in one run. Run it as root.

With no part named it runs compare, pauses and answer, in about two minutes.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from meter import Cost, run_perf, run_tacho
from rig import BUILD

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import workloads  # noqa: E402

WORKLOADS = {"sqlite3": workloads.sqlite3, "g++": workloads.gxx}
DWARF = ("--call-graph", "dwarf,65528")
PAUSE_ROUNDS = 5


def print_row(label: str, cost: Cost, reference: Cost | None = None) -> None:
    ratio = f"1/{reference.us_per_sample / cost.us_per_sample:.1f}" if reference else ""
    print(
        f"{label:<26}{cost.samples:>9}{cost.us_per_sample:>11.1f}{ratio:>9}"
        f"{cost.size / cost.samples:>10.1f}{cost.peak_mb:>9.0f}"
        f"{100 * cost.whole / cost.samples:>8.2f}%{cost.lost:>9}",
        flush=True,
    )


def print_heading(title: str) -> None:
    print(f"\n{title:<26}  samples  us/sample  of perf  B/sample  peak MB    whole     lost")


def compare(folder: Path, seconds: float) -> None:
    for name, prepare in WORKLOADS.items():
        command = prepare(folder, seconds)
        print_heading(name)
        dwarf = run_perf(folder, command, *DWARF)
        print_row("perf, 64 KiB DWARF", dwarf)
        print_row("perf -g", run_perf(folder, command, "-g"), dwarf)
        print_row("tacho", run_tacho(folder, command, "--no-inline"), dwarf)
        fallback = run_tacho(folder, command, "--no-inline", "--sampler", "perf")
        print_row("tacho --sampler perf", fallback, dwarf)


def pauses(folder: Path, seconds: float) -> None:
    """Rounds take turns, so that a noisy moment does not fall on one profiler."""
    command = [str(BUILD / "tests" / "pauses"), str(seconds / PAUSE_ROUNDS)]
    profilers: dict[str, Callable[[], Cost]] = {
        "an event that copies nothing": lambda: run_perf(folder, command),
        "perf, 64 KiB DWARF": lambda: run_perf(folder, command, *DWARF),
        "tacho": lambda: run_tacho(folder, command, "--no-inline"),
        "tacho --sampler perf": lambda: run_tacho(folder, command, "--no-inline", "--sampler=perf"),
    }
    taken: dict[str, list[float]] = {label: [] for label in profilers}
    for _ in range(PAUSE_ROUNDS):
        anyway_us = int(subprocess.check_output(command))
        for label, profile in profilers.items():
            samples = profile().samples
            taken[label].append((int((folder / "output").read_text()) - anyway_us) / samples)
    print("\nTime taken from a program with a shallow stack")
    floor = statistics.median(next(iter(taken.values())))
    for label, values in taken.items():
        median = statistics.median(values)
        print(f"{label:<30}{median:>6.1f} us a sample{median / floor:>7.2f} times")


def answer(folder: Path, seconds: float) -> None:
    print("\nFrom the program's end to the report, with inlined frames")
    for name, prepare in (("g++", workloads.gxx), ("node", workloads.node)):
        cost = run_tacho(folder, prepare(folder, seconds), verb="report")
        print(f"{name:<8}{cost.answer_seconds:>6.2f} s, {cost.samples} samples", flush=True)


def in_loop(command: list[str], seconds: float, copies: int) -> list[str]:
    loop = f"(while [ $SECONDS -lt {seconds:.0f} ]; do {shlex.join(command)}; done) &"
    return ["bash", "-c", loop * copies + " wait"]


def rates(folder: Path, seconds: float) -> None:
    """30 s at 10 kHz, then ever faster until samples are lost."""
    cores = len(os.sched_getaffinity(0))
    for name, prepare in WORKLOADS.items():
        command = prepare(folder, 1)
        print_heading(f"{name} on {cores} cores")
        for hz in (10000, 20000, 40000, 70000, 100000):
            busy = in_loop(command, 30 if hz == 10000 else 3, cores)
            try:
                cost = run_tacho(folder, busy, "--no-inline", "-F", str(hz))
            except subprocess.CalledProcessError:
                print(f"{hz} Hz is more than this kernel allows")
                break
            print_row(f"{hz} Hz", cost)


def duration(folder: Path, seconds: float) -> None:
    for name, prepare in WORKLOADS.items():
        print_heading(f"{name}, over and over")
        for length in (seconds, 10 * seconds):
            cost = run_tacho(folder, in_loop(prepare(folder, 2), length, 1), "--no-inline")
            print_row(f"{length:.0f} s", cost)
        fifth = len(cost.memory_mb) // 5
        peaks = [max(cost.memory_mb[i * fifth : (i + 1) * fifth]) for i in range(5)]
        print("MB in each fifth of the long run:", *(f"{peak:.0f}" for peak in peaks))


PARTS = {part.__name__: part for part in (compare, pauses, answer, rates, duration)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seconds", type=float, default=7, help="the length of a run")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.parts or ("compare", "pauses", "answer"):
            PARTS[name](Path(folder), arguments.seconds)


if __name__ == "__main__":
    main()
