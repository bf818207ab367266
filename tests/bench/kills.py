#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Kills tachod and `tacho record` at random moments, and measures how much is missing.

Run it as root. It fails if a capture does not open, or lacks more than the last 5 s.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from rig import ROOT, Rig

LIMIT_SECONDS = 5
KINDS = ["tachod, its history", "tachod, a recording", "tacho record", "tacho record --daemon"]


def kill_once(kind: str) -> float:
    """Returns the seconds from the last sample that survived to the kill."""
    with Rig() as rig:
        capture = rig.folder / "capture.tacho"
        words = [rig.build(ROOT / "tests" / "programs" / "busy.c"), 60000, "light"]
        if "history" in kind:
            rig.make_cgroup()
        if kind != "tacho record":
            rig.start("Frequency=199")
        victim = None
        if "history" in kind:
            rig.work(*words)
        else:
            target = rig.spawn(*words, stdout=subprocess.DEVNULL)
            route = [] if kind == "tacho record" else ["--daemon"]
            command = rig.command("record", *route, "-F", 199, "-o", capture, "-p", target.pid)
            victim = rig.spawn(*command, stderr=subprocess.DEVNULL)
        time.sleep(random.uniform(LIMIT_SECONDS, LIMIT_SECONDS + 7))

        killed = time.time()
        if victim is None or kind.startswith("tachod"):
            rig.kill()
        else:
            victim.kill()
        if victim is None:
            rig.start()
            source = ["--history"]
        else:
            victim.wait()
            source = [str(capture)]
        dump = rig.command("dump", *source, "--json", "--until", f"@{killed:.6f}")
        lines = subprocess.run(dump, env=rig.environment, capture_output=True, check=True).stdout
        samples = [event for event in map(json.loads, lines.splitlines()) if "stack" in event]
        assert any("handle" in str(sample["stack"]) for sample in samples[-20:]), "no names"
        return killed - int(samples[-1]["time_ns"]) / 1e9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=52)
    parser.add_argument("--jobs", type=int, default=6)
    options = parser.parse_args()
    kinds = [KINDS[i % len(KINDS)] for i in range(options.kills)]
    with ThreadPoolExecutor(options.jobs) as pool:
        results = list(zip(kinds, pool.map(kill_once, kinds)))
    for kind in dict.fromkeys(kinds):
        missing = [seconds for name, seconds in results if name == kind]
        print(f"{kind}: {len(missing)} kills, at most {max(missing):.1f} s missing")
    return any(seconds > LIMIT_SECONDS for _, seconds in results)


if __name__ == "__main__":
    sys.exit(main())
