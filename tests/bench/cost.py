#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What tacho costs beside perf and samply, on the same workloads in one run. Run it as root.

With no part named it runs compare, pauses and answer, in about five minutes. samply takes part if
it is on PATH, and so does the tacho in the build folder that TACHO_BASELINE names.
"""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from meter import Cost, run_perf, run_samply, run_tacho
from rig import BUILD, ROOT

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import workloads  # noqa: E402

WORKLOADS = {"sqlite3": workloads.sqlite3, "g++": workloads.gxx}
DWARF = ("--call-graph", "dwarf,65528")
FALLBACK = ("--no-inline", "--sampler", "perf")
ROUNDS = 3
PAUSE_ROUNDS = 21
PAUSE_RUN_PART = 1 / 14  # of --seconds, so that the many rounds take about a minute
BASELINE = os.environ.get("TACHO_BASELINE")


def print_row(label: str, cost: Cost, reference: Cost | None = None) -> None:
    ratio = f"1/{reference.us_per_sample / cost.us_per_sample:.1f}" if reference else ""
    whole = f"{cost.whole / cost.samples:.2%}" if cost.whole is not None else ""
    ordered = f"{cost.pipeline_seconds * 1e6 / cost.samples:.1f}" if cost.pipeline_seconds else ""
    print(
        f"{label:<26}{cost.samples:>9}{cost.us_per_sample:>11.1f}{ratio:>9}{ordered:>9}"
        f"{cost.size / cost.samples:>10.1f}{cost.peak_mb:>9.0f}"
        f"{whole:>9}{cost.lost:>9}",
        flush=True,
    )


def print_heading(title: str) -> None:
    columns = "  samples  us/sample  of perf  ordered  B/sample  peak MB    whole     lost"
    print(f"\n{title:<26}{columns}")


def run_baseline(folder: Path, command: list[str]) -> Cost:
    return run_tacho(folder, command, "--no-inline", program=f"{BASELINE}/tacho")


def lasting(folder: Path, prepare: Callable[[Path, float], list[str]], seconds: float) -> list[str]:
    """The workload, scaled to take about that long on this machine."""
    command = prepare(folder, seconds)
    start = time.monotonic()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return prepare(folder, seconds * seconds / (time.monotonic() - start))


def median_run(runs: list[Cost]) -> Cost:
    return sorted(runs, key=lambda cost: cost.us_per_sample)[len(runs) // 2]


def compare(folder: Path, seconds: float) -> None:
    """Rounds take turns. Each row is the run with the median cost."""
    profilers: dict[str, Callable[[list[str]], Cost]] = {
        "perf, 64 KiB DWARF": lambda command: run_perf(folder, command, *DWARF),
        "perf -g": lambda command: run_perf(folder, command, "-g"),
        "tacho": lambda command: run_tacho(folder, command, "--no-inline"),
        "tacho --sampler perf": lambda command: run_tacho(folder, command, *FALLBACK),
    }
    if shutil.which("samply"):
        profilers["samply"] = lambda command: run_samply(folder, command)
    if BASELINE:
        profilers["the baseline"] = lambda command: run_baseline(folder, command)
    for name, prepare in WORKLOADS.items():
        command = lasting(folder, prepare, seconds)
        rounds = [[profile(command) for profile in profilers.values()] for _ in range(ROUNDS)]
        medians = [median_run(list(runs)) for runs in zip(*rounds)]
        print_heading(name)
        for label, cost in zip(profilers, medians):
            print_row(label, cost, medians[0] if cost is not medians[0] else None)


def pauses(folder: Path, seconds: float) -> None:
    """Rounds take turns, so that a noisy moment does not fall on one profiler."""
    command = [str(BUILD / "tests" / "pauses"), str(seconds * PAUSE_RUN_PART)]
    profilers: dict[str, Callable[[], Cost]] = {
        "an event that copies nothing": lambda: run_perf(folder, command),
        "perf, 64 KiB DWARF": lambda: run_perf(folder, command, *DWARF),
        "tacho": lambda: run_tacho(folder, command, "--no-inline"),
        "tacho --sampler perf": lambda: run_tacho(folder, command, *FALLBACK),
    }
    if BASELINE:
        profilers["the baseline"] = lambda: run_baseline(folder, command)
    taken: dict[str, list[float]] = {label: [] for label in profilers}
    for _ in range(PAUSE_ROUNDS):
        anyway_us = int(subprocess.check_output(command))
        for label, profile in profilers.items():
            samples = profile().samples
            taken[label].append((int((folder / "output").read_text()) - anyway_us) / samples)
    print("\nTime taken from a program with a shallow stack")
    floors = next(iter(taken.values()))
    for label, values in taken.items():
        low, ratio, high = statistics.quantiles(v / floor for v, floor in zip(values, floors))
        print(
            f"{label:<30}{statistics.median(values):>6.1f} us a sample{ratio:>7.2f} times"
            f"  (quartiles {low:.2f} and {high:.2f})"
        )


def answer(folder: Path, seconds: float) -> None:
    print("\nFrom the program's end to the report, with inlined frames")
    for name, prepare in (("g++", workloads.gxx), ("node", workloads.node)):
        cost = run_tacho(folder, prepare(folder, seconds), verb="report")
        print(f"{name:<8}{cost.answer_seconds:>6.2f} s, {cost.samples} samples", flush=True)


def titles(folder: Path, seconds: float) -> None:
    """What command lines add to a capture. tacho 0.1.0, as the baseline, stores none."""
    program, milliseconds = folder / "titles", f"{seconds * 500:.0f}"
    source = ROOT / "tests" / "programs" / "titles.c"
    subprocess.run(["gcc", "-O2", "-D_GNU_SOURCE", "-o", program, source], check=True)
    shells = f"for i in $(seq 3000); do sh -c '/bin/true; :' $i {'x' * 200}; done"
    for name, command in {
        "one command line": [str(program), "plain", milliseconds],
        "a title that never repeats": [str(program), "counter", milliseconds],
        "3,000 short shells": ["sh", "-c", shells],
    }.items():
        print_heading(name)
        print_row("tacho", run_tacho(folder, command, "--no-inline"))
        if BASELINE:
            print_row("the baseline", run_baseline(folder, command))


def in_loop(command: list[str], seconds: float, copies: int) -> list[str]:
    loop = f"(while [ $SECONDS -lt {seconds:.0f} ]; do {shlex.join(command)}; done) &"
    return ["bash", "-c", loop * copies + " wait"]


def rates(folder: Path, seconds: float) -> None:
    """30 s at 10 kHz, and 5 s at other rates, with every core busy."""
    cores = len(os.sched_getaffinity(0))
    commands = {name: prepare(folder, 1) for name, prepare in WORKLOADS.items()}
    commands["2,000 frames"] = [str(BUILD / "tests" / "deep"), "200"]
    for name, command in commands.items():
        print_heading(f"{name} on {cores} cores")
        for hz in (2000, 4000, 10000, 20000) if name not in WORKLOADS else (10000, 20000, 100000):
            busy = in_loop(command, 30 if hz == 10000 and name in WORKLOADS else 5, cores)
            start = time.monotonic()
            try:
                cost = run_tacho(folder, busy, "--no-inline", "-F", str(hz))
            except subprocess.CalledProcessError:
                print(f"{hz} Hz is more than this kernel allows")
                break
            running_seconds = time.monotonic() - start - cost.answer_seconds
            print_row(f"{hz} Hz, {cost.samples / running_seconds:.0f}/s kept", cost)


def duration(folder: Path, seconds: float) -> None:
    for name, prepare in WORKLOADS.items():
        print_heading(f"{name}, over and over")
        cost = run_tacho(folder, in_loop(prepare(folder, 2), 10 * seconds, 1), "--no-inline")
        print_row(f"{10 * seconds:.0f} s at 999 Hz", cost)
        fifth = len(cost.memory_mb) // 5
        peaks = [max(cost.memory_mb[i * fifth : (i + 1) * fifth]) for i in range(5)]
        print("  MB in each fifth of the run:", *(f"{peak:.0f}" for peak in peaks))


def huge(folder: Path, seconds: float) -> None:
    """`tacho report` on about 10 million samples of g++. Recording them takes minutes."""
    cores = len(os.sched_getaffinity(0))
    command, flags = workloads.gxx(folder, 1), ("--no-inline", "-F", "20000")
    per_second = run_tacho(folder, in_loop(command, 10, cores), *flags).samples / 10
    cost = run_tacho(folder, in_loop(command, 1.1e7 / per_second, cores), *flags, verb="report")
    print_heading("g++ at 20000 Hz")
    print_row(f"report in {cost.read_seconds:.2f} s", cost)


PARTS = {part.__name__: part for part in (compare, pauses, answer, titles, rates, duration, huge)}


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
