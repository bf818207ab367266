#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What the history costs: with every CPU busy, and with none. Run it as root."""

import argparse
import os
import time
from pathlib import Path

from rig import Rig

QUERY = (
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < 1000000) "
    "select count(distinct hex(randomblob(4))) from n"
)
SOURCE = '#include <regex>\nint main() { return std::regex_match("a", std::regex("a+")); }'
WORKLOADS = {
    "sqlite3": f"sqlite3 :memory: '{QUERY}'",
    "python3": "/usr/bin/python3 -c 'import json; [json.dumps([i]) for i in range(1000000)]'",
    "xz": "head -c 20M /usr/lib/gcc/*/*/cc1 | xz",
    "g++": 'g++ -O2 -c -o /dev/null "$0/regex.cc"',
}
WARM_UP_SECONDS = 10


def count_wakeups(rig: Rig) -> int:
    lines = (
        line
        for pid in rig.daemon_pids()
        for status in Path(f"/proc/{pid}/task").glob("*/status")
        for line in status.read_text().splitlines()
    )
    return sum(int(line.split()[1]) for line in lines if line.startswith("voluntary_ctxt"))


def measure_idle(seconds: int) -> None:
    with Rig() as rig:
        rig.make_cgroup()
        before = rig.start().query_json("status")
        time.sleep(1)
        wakeups = count_wakeups(rig)
        time.sleep(seconds)
        wakeups = count_wakeups(rig) - wakeups
        cpu_ms = (rig.query_json("status")["cpu_ns"] - before["cpu_ns"]) / 1e6
        print(
            f"idle: {wakeups / seconds:.1f} wake-ups and {cpu_ms / seconds:.2f} ms of CPU a second"
        )


def measure_busy(names: list[str], seconds: int) -> None:
    """Each CPU runs all of the workloads in turn, from a different one."""
    with Rig() as rig:
        rig.make_cgroup()
        rig.start()
        (rig.folder / "regex.cc").write_text(SOURCE)
        for cpu in range(len(os.sched_getaffinity(0))):
            turns = "; ".join(WORKLOADS[names[(cpu + i) % len(names)]] for i in range(len(names)))
            rig.work("sh", "-c", f"while :; do {turns}; done", rig.folder)
        time.sleep(WARM_UP_SECONDS)
        before, memory = rig.query_json("status"), 0
        for _ in range(3):
            time.sleep(seconds / 3)
            after = rig.query_json("status")
            memory = max(memory, after["memory_bytes"])
        used = {key: after[key] - before[key] for key in ("cpu_ns", "uptime_ns", "samples")}
        share = used["cpu_ns"] / used["uptime_ns"] / after["cpus"]
        busy = used["samples"] / after["frequency"] / (used["uptime_ns"] / 1e9)
        size = sum(path.stat().st_size for path in rig.history.iterdir())
        size /= rig.query_json("status")["samples"]
        print(
            f"{'+'.join(names)}: {busy:.1f} of {after['cpus']} CPUs busy;"
            f" {share:.3%} of the machine,"
            f" {memory / 1e6:.0f} MB, {size:.1f} bytes a sample, {after['lost']} lost,"
            f" {after['truncated'] / after['samples']:.1%} truncated, {after['sampler']} sampler"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--workload", action="append", choices=WORKLOADS)
    options = parser.parse_args()
    measure_busy(options.workload or list(WORKLOADS), options.seconds)
    measure_idle(min(options.seconds, 20))


if __name__ == "__main__":
    main()
