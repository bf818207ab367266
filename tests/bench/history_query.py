#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Times `tacho report` on a synthetic history of a day on 8 busy CPUs. Run it as root."""

import resource
import subprocess
import time

from rig import BUILD, Rig

HZ, CPUS, DAY, SEGMENT = 19, 8, 86400, 1800
RUNS = 3


def write_day(rig: Rig, start: int) -> None:
    rig.history.mkdir()
    for serial, first in enumerate(range(start, start + DAY, SEGMENT), 1):
        with open(rig.history / f"{serial:010}-open.tacho", "wb") as segment:
            words = (BUILD / "tests" / "varied-capture", SEGMENT * HZ * CPUS, HZ, first)
            subprocess.run([str(word) for word in words], stdout=segment, check=True)
    size = sum(path.stat().st_size for path in rig.history.iterdir())
    print(f"{DAY * HZ * CPUS} samples, {size / (DAY * HZ * CPUS):.1f} bytes each")


def measure(rig: Rig, label: str, verb: str, since: int, seconds: int) -> None:
    command = rig.command(verb, "--since", f"@{since}", "--until", f"@{since + seconds}")
    times = []
    for _ in range(RUNS):
        begin = time.monotonic()
        subprocess.run(command, env=rig.environment, capture_output=True, check=True)
        times.append(time.monotonic() - begin)
    samples = rig.query_json(*command[2:])["samples"]
    assert abs(samples - seconds * HZ * CPUS) <= CPUS, samples
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{label}: best {min(times):.2f} s, worst {max(times):.2f} s, peak {memory:.0f} MiB")


def main() -> None:
    start = int(time.time()) - DAY - 60
    with Rig() as rig:
        rig.make_cgroup()
        write_day(rig, start)
        rig.start()
        measure(rig, "report, ten minutes across two segments", "report", start + 10500, 600)
        measure(rig, "report, the whole day", "report", start, DAY)
        measure(rig, "history, the whole day", "history", start, DAY)


if __name__ == "__main__":
    main()
