#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What `tacho push` costs: following beside tachod, and catching up a day. Run it as root."""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from history_cost import SOURCE, WORKLOADS
from history_query import CPUS, DAY, HZ, write_day
from rig import ROOT, Rig, wait_until

sys.path.append(str(ROOT / "tests" / "support"))
from receiver import Receiver  # noqa: E402

PROTOCOLS = ("pyroscope", "otlp")


def start_push(rig: Rig, receiver: Receiver, protocol: str, *arguments: str) -> int:
    rig.environment["XDG_STATE_HOME"] = str(rig.folder / protocol)
    command = rig.command("push", "--to", receiver.url, "--protocol", protocol, *arguments)
    return rig.spawn(*command, stderr=subprocess.DEVNULL).pid


def read_cpu_ns(pid: int) -> int:
    files = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in files)


def read_peak_mb(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def catch_up(protocol: str, stacks: int) -> None:
    first = int(time.time()) - DAY - 600
    with Rig() as rig, Receiver(count_only=True) as receiver:
        rig.make_cgroup()
        write_day(rig, first, stacks)
        largest = max(path.stat().st_size for path in rig.history.iterdir())
        begin = time.monotonic()
        pid = start_push(rig.start(), receiver, protocol, "--since", f"@{first}")
        wait_until(lambda: receiver.totals["samples", "count"] >= DAY * HZ * CPUS, 3600)
        print(
            f"{protocol}: a day in {time.monotonic() - begin:.0f} s,"
            f" {read_cpu_ns(pid) / 1e9:.0f} s of CPU, {read_peak_mb(pid):.0f} MB"
            f" and a segment of {largest / 2**20:.0f} MB; {receiver.counts['requests']} requests",
            flush=True,
        )


def follow(seconds: int) -> None:
    """Both protocols at once, so tachod's figure has the cost of serving two."""
    with Rig() as rig:
        rig.make_cgroup()
        rig.start()
        (rig.folder / "regex.cc").write_text(SOURCE)
        turns = list(WORKLOADS.values())
        for cpu in range(len(os.sched_getaffinity(0))):
            script = "; ".join(turns[cpu % len(turns) :] + turns[: cpu % len(turns)])
            rig.work("sh", "-c", f"while :; do {script}; done", rig.folder)
        receivers = [rig.enter_context(Receiver(count_only=True)) for _ in PROTOCOLS]
        pids = [start_push(rig, *pair) for pair in zip(receivers, PROTOCOLS)]
        time.sleep(5)
        before, used = rig.query_json("status"), [read_cpu_ns(pid) for pid in pids]
        time.sleep(seconds)
        daemon_ns = rig.query_json("status")["cpu_ns"] - before["cpu_ns"]
        for protocol, receiver, pid, start_ns in zip(PROTOCOLS, receivers, pids, used):
            samples = receiver.totals["samples", "count"]
            print(
                f"{protocol}: {(read_cpu_ns(pid) - start_ns) / daemon_ns:.2f} of tachod's CPU time,"
                f" {read_peak_mb(pid):.0f} MB; a sample takes"
                f" {receiver.counts['wire_bytes'] / samples:.0f} bytes on the wire,"
                f" and {receiver.counts['unpacked_bytes'] / samples:.0f} unpacked"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["follow", "catch-up"])
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--stacks", type=int, default=20_000)
    options = parser.parse_args()
    if options.part == "follow":
        follow(options.seconds)
    for protocol in PROTOCOLS * (options.part == "catch-up"):
        catch_up(protocol, options.stacks)


if __name__ == "__main__":
    main()
