#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Times queries of a synthetic history of a day on 8 busy CPUs. Run it as root.

At noon a slower build takes over, so that `changes` has something to explain.

The time depends on how many stacks differ. The default is about as many as the daemon keeps in its
dictionary; it writes more than that again and again. With `--stacks 0` no stack comes back in
another segment, which is worse than a day of compiling.
"""

import argparse
import json
import os
import resource
import subprocess
import time

from rig import BUILD, Rig

HZ, CPUS, DAY, SEGMENT = 19, 8, 86400, 3600
RUNS = 3


def write_day(rig: Rig, start: int, stacks: int) -> None:
    rig.history.mkdir()
    variables = {**os.environ, "WALKS": str(stacks)} if stacks else {**os.environ}
    for serial, first in enumerate(range(start, start + DAY, SEGMENT), 1):
        if first - start >= DAY / 2:
            variables["SLOWER"] = "yes"
        with open(rig.history / f"{serial:010}-open.tacho", "wb") as segment:
            words = (BUILD / "tests" / "varied-capture", SEGMENT * HZ * CPUS, HZ, first)
            subprocess.run([str(word) for word in words], stdout=segment, env=variables, check=True)
    size = sum(path.stat().st_size for path in rig.history.iterdir())
    print(f"{DAY * HZ * CPUS} samples, {size / (DAY * HZ * CPUS):.1f} bytes each")


def measure(rig: Rig, label: str, verb: str, since: int, seconds: int) -> None:
    span = ["--since", f"@{since}", "--until", f"@{since + seconds}"]
    command = rig.command(*verb.split(), "--json", *span)
    times = []
    for _ in range(RUNS):
        begin = time.monotonic()
        result = subprocess.check_output(command, env=rig.environment)
        times.append(time.monotonic() - begin)
    samples = json.loads(result)["samples"]
    assert verb != "changes" or len(json.loads(result)["changes"]) == 1
    assert abs(samples - seconds * HZ * CPUS) <= CPUS, samples
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(
        f"{label}: best {min(times):.2f} s, worst {max(times):.2f} s, peak {memory:.0f} MiB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stacks", type=int, default=20_000)
    stacks = parser.parse_args().stacks
    start = int(time.time()) - DAY - 60
    with Rig() as rig:
        rig.make_cgroup()
        write_day(rig, start, stacks)
        rig.start()
        measure(
            rig, "report, ten minutes across two segments", "report --limit 20", start + 10500, 600
        )
        measure(rig, "report, the whole day", "report --limit 20", start, DAY)
        measure(rig, "history, the whole day", "history", start, DAY)
        measure(rig, "changes, the whole day", "changes", start, DAY)


if __name__ == "__main__":
    main()
