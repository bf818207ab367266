#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures the way from a DWARF perf.data of g++ to folded stacks, beside `perf script`.

Usage: perf_import.py [PERF.DATA]

Without a file it records one, at 999 Hz with the largest stack copies. Each reader runs five times,
in turn with the other, from the page cache; the medians count. Memory is the sum of the peaks of
all processes, from a run of its own. The status is 1 unless tacho is 5 times faster in 100 MB.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import workloads  # noqa: E402

BUILD = Path(os.environ.get("TACHO_BUILD", Path(__file__).resolve().parents[2] / "build"))
RUNS = 5
WORKLOAD_SECONDS = 8
WANTED_SPEEDUP = 5
WANTED_MB = 100

Command = list[str | Path]


def start(command: Command) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def clocks() -> tuple[float, float]:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic(), usage.ru_utime + usage.ru_stime


def wall_and_cpu(command: Command) -> tuple[float, float]:
    before = clocks()
    if start(command).wait() != 0:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    after = clocks()
    return after[0] - before[0], after[1] - before[1]


def note_peaks(pid: str, peaks_kb: dict[str, int]) -> None:
    try:
        peaks_kb[pid] = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except (OSError, IndexError):
        return
    for child in children:
        note_peaks(child, peaks_kb)


def peak_mb(command: Command) -> float:
    process = start(command)
    peaks_kb: dict[str, int] = {}
    while process.poll() is None:
        note_peaks(str(process.pid), peaks_kb)
        time.sleep(0.001)
    return sum(peaks_kb.values()) * 1024 / 1e6


def record(folder: Path) -> Path:
    flags = f"-q -N -F 999 -m 16M --call-graph dwarf,65528 -o {folder}/perf.data".split()
    subprocess.run(["perf", "record", *flags, *workloads.gxx(folder, WORKLOAD_SECONDS)], check=True)
    return folder / "perf.data"


def compare(data: Path) -> bool:
    commands: dict[str, Command] = {
        "perf script --no-inline": ["perf", "script", "--no-inline", "-i", data],
        "tacho export --no-inline": [
            BUILD / "tacho",
            "export",
            data,
            "--no-inline",
            "--format=folded",
        ],
    }
    runs = [[wall_and_cpu(command) for command in commands.values()] for _ in range(RUNS)]
    print(
        f"{data.stat().st_size / 1e6:.0f} MB of perf.data{'wall s':>17}{'CPU s':>8}{'peak MB':>9}"
    )
    rows = []
    for index, (name, command) in enumerate(commands.items()):
        wall, cpu = (statistics.median(run[index][clock] for run in runs) for clock in (0, 1))
        rows.append((wall, cpu, peak_mb(command)))
        print(f"{name:28}{wall:8.2f}{cpu:8.2f}{rows[-1][2]:9.0f}")
    ratios = [theirs / ours for theirs, ours in zip(*rows)]
    print(f"{'perf / tacho':28}{ratios[0]:8.1f}{ratios[1]:8.1f}{ratios[2]:9.1f}")
    return ratios[0] >= WANTED_SPEEDUP and rows[1][2] <= WANTED_MB


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        return 0 if compare(Path(sys.argv[1]) if len(sys.argv) > 1 else record(Path(folder))) else 1


if __name__ == "__main__":
    sys.exit(main())
