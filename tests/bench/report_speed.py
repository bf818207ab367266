#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Times `tacho report` on 10 million synthetic samples of 5,000 processes.

Usage: report_speed.py [STACKS...]

The time depends on how many stacks differ, so each number of STACKS gets a capture of its own.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(os.environ.get("TACHO_BUILD", Path(__file__).resolve().parents[2] / "build"))
SAMPLES = 10_000_000
VERBS = ["report --json", "report --json --by unit", "report --json --by process"]
RUNS = 3


def run_once(verb: str, capture: Path) -> tuple[float, float, float]:
    """Returns wall seconds, CPU seconds and the peak MiB."""
    start = time.monotonic()
    command = [str(BUILD / "tacho"), *verb.split(), str(capture)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        assert json.load(process.stdout)["samples"] == SAMPLES
        usage = os.wait4(process.pid, 0)[2]
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    with tempfile.NamedTemporaryFile() as capture:
        for stacks in sys.argv[1:] or ["10000", "100000", "1000000"]:
            with open(capture.name, "wb") as out:
                command = [str(BUILD / "tests" / "varied-capture"), str(SAMPLES), "999"]
                subprocess.run(command, stdout=out, env={**os.environ, "WALKS": stacks}, check=True)
            print(f"{stacks} stacks, {os.path.getsize(capture.name) / 1e6:.0f} MB")
            for verb in VERBS:
                wall, cpu, peak = min(run_once(verb, Path(capture.name)) for _ in range(RUNS))
                print(f"  {wall:5.2f} s, {cpu:5.2f} s of CPU, {peak:5.0f} MiB: {verb}", flush=True)


if __name__ == "__main__":
    main()
