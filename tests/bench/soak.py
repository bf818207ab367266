#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Whether memory and descriptors level off under short processes and changing libraries.

Run it as root. It fails if the last third of the run needs clearly more than the middle one.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from rig import Rig

SOURCE = Path(__file__).resolve().parent / "churn.c"
STEPS = 12


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--processes", type=int, default=100_000)
    count = parser.parse_args().processes
    memory, descriptors = [], []
    with Rig() as rig:
        rig.make_cgroup()
        marked = f"-Wl,--build-id=0x{b'soak-build-id-00'.hex()}"
        library = rig.build(SOURCE, "-shared", "-fPIC", marked).rename(rig.folder / "model.so")
        program = rig.build(SOURCE)
        rig.start()
        for step in range(1, STEPS + 1):
            churn = rig.work(program, library, -(-count // STEPS), stdout=subprocess.DEVNULL)
            assert churn.wait() == 0
            status = rig.query_json("status")
            memory.append(status["memory_bytes"] / 1e6)
            descriptors.append(sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in rig.daemon_pids()))
            print(
                f"{count * step // STEPS:7} processes: {memory[-1]:5.1f} MB,"
                f" {descriptors[-1]:4} descriptors, {status['samples']:5} samples,"
                f" {status['lost']} lost, {status['cpu_share']:.2%} of the CPU",
                flush=True,
            )
    third = STEPS // 3
    series = (memory, [float(number) for number in descriptors])
    return any(max(values[-third:]) > 1.1 * max(values[:-third]) + 2 for values in series)


if __name__ == "__main__":
    sys.exit(main())
