#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What --wall costs a program that only switches, a task outside the target, and tacho itself with
10,000 idle threads. Run it as root."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from meter import TACHO, resident_mb
from rig import ROOT, Rig

PING_PONG = ["ping-pong", "30000"]


def read_cpu_ns(*command: object) -> int:
    words = [str(word) for word in command]
    return int(subprocess.check_output(words, stderr=subprocess.DEVNULL).split()[1])


def play_round(program: Path, capture: Path) -> tuple[float, float]:
    """The CPU time of the ping-pong inside and outside the target, as ratios to it alone."""
    record = [TACHO, "record", "--wall", "-F", "99", "-o", str(capture), "--"]
    alone = read_cpu_ns(program, *PING_PONG)
    inside = read_cpu_ns(*record, program, *PING_PONG)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*record, "sh", "-c", "echo; cat"], **pipes) as idle:  # type: ignore
        idle.stdout.readline()
        outside = read_cpu_ns(program, *PING_PONG)
    alone = (alone + read_cpu_ns(program, *PING_PONG)) // 2
    return inside / alone, outside / alone


def compare(program: Path, capture: Path, rounds: int) -> None:
    ratios = [play_round(program, capture) for _ in range(rounds)]
    for name, values in zip(("in the target", "outside it"), zip(*ratios)):
        low, median, high = statistics.quantiles(values)
        print(f"A ping-pong {name}: {median:.2f} times its CPU time ({low:.2f} to {high:.2f})")


def read_used_seconds(pid: int) -> float:
    """Of tacho and its workers."""
    tasks = list(Path(f"/proc/{pid}/task").iterdir())
    children = [int(child) for task in tasks for child in (task / "children").read_text().split()]
    own = sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)
    return own / 1e9 + sum(map(read_used_seconds, children))


def watch_idle_threads(program: Path, capture: Path, seconds: int) -> None:
    with Rig() as rig:
        rig.make_cgroup()
        idle = rig.work(program, "idle", 10000, stdout=subprocess.PIPE)
        assert idle.stdout is not None and idle.stdout.readline()
        record = [TACHO, "record", "-q", "--wall", "-o", str(capture), "--cgroup", str(rig.cgroup)]
        with subprocess.Popen(record) as recorder:
            time.sleep(10)
            first_seconds, first_size = read_used_seconds(recorder.pid), capture.stat().st_size
            time.sleep(seconds)
            used = read_used_seconds(recorder.pid) - first_seconds
            size, peak_mb = capture.stat().st_size - first_size, resident_mb(recorder.pid, "VmHWM")
            recorder.terminate()
    print(f"10,000 idle threads, the first 10 s: {first_seconds:.2f} s, {first_size / 1e6:.2f} MB")
    print(f"Then: {used / seconds:.2%} of a CPU, {size / 1e6 * 60 / seconds:.2f} MB a minute")
    print(f"Peak memory: {peak_mb:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        program, capture = Path(name, "waits"), Path(name, "capture.tacho")
        source = ROOT / "tests" / "programs" / "waits.c"
        subprocess.run(["cc", "-O2", "-D_GNU_SOURCE", "-o", program, source], check=True)
        compare(program, capture, options.rounds)
        watch_idle_threads(program, capture, options.seconds)


if __name__ == "__main__":
    main()
