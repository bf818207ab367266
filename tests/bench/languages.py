#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What Python's and PHP's frames cost: beside py-spy, and in the history. Run it as root.

py-spy must be on PATH.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from meter import Cost, run_py_spy, run_tacho
from rig import ROOT, Rig

sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "tests" / "support")]
import servers  # noqa: E402

ROUNDS = 3
PYTHON = "/usr/bin/python3"

TIMED = """import time
{prepare}
start, rounds = time.monotonic(), 0
while time.monotonic() < start + {seconds}:
    {step}
    rounds += 1
print("rounds a second:", rounds / (time.monotonic() - start))
"""
WORKLOADS = {
    "a loop, 3 frames deep": (
        "def inner(): return sum(i * i % 7 for i in range(2000))\ndef outer(): inner()",
        "outer()",
    ),
    "Django's requests": (
        f"import sys; sys.path += ['{ROOT}/tests/programs', '{servers.PREFIX}/usr/lib/python3/dist-packages']\n"
        "import shop, django.test\nclient = django.test.Client()",
        "client.get('/')",
    ),
}


def read_speed(folder: Path) -> float:
    lines = (folder / "output").read_text().splitlines()
    return next(float(line.split(":")[1]) for line in lines if line.startswith("rounds a second"))


def compare(folder: Path, seconds: float) -> None:
    """Rounds take turns. py-spy's own default is 100 Hz, so it is also run at that rate."""
    servers.fetch_packages()
    for name, (prepare, step) in WORKLOADS.items():
        command = [PYTHON, "-B", "-c", TIMED.format(prepare=prepare, step=step, seconds=seconds)]
        profilers = {
            "tacho at 1 Hz": lambda: run_tacho(folder, command, "--no-inline", "-F", "1"),
            "py-spy --native": lambda: run_py_spy(folder, command, 999),
            "py-spy --native, 100 Hz": lambda: run_py_spy(folder, command, 100),
            "tacho": lambda: run_tacho(folder, command, "--no-inline"),
        }
        runs: dict[str, list[tuple[Cost, float]]] = {label: [] for label in profilers}
        for _ in range(ROUNDS):
            for label, profile in profilers.items():
                runs[label].append((profile(), read_speed(folder)))
        unhindered = statistics.median(speed for _, speed in runs.pop("tacho at 1 Hz"))
        print(f"\n{name:<26}  samples  us/sample  slower by")
        for label, results in runs.items():
            cost = statistics.median(cost.us_per_sample for cost, _ in results)
            slowed = unhindered / statistics.median(speed for _, speed in results) - 1
            print(f"{label:<26}{results[0][0].samples:>9}{cost:>11.1f}{slowed:>11.1%}", flush=True)


def history(folder: Path, seconds: float) -> None:
    """Django under gunicorn and DokuWiki under php-fpm, each with a client that never pauses."""
    with Rig() as rig:
        rig.make_cgroup()
        rig.start()
        for name in ("gunicorn", "php-fpm"):
            (rig.folder / name).mkdir()
            serving = servers.serve(name, rig.folder / name, lambda words: rig.work(*words))
            rig.enter_context(rig.enter_context(serving).load())
        time.sleep(5)
        before = rig.query_json("status")
        time.sleep(10 * seconds)
        after = rig.query_json("status")
        used = {key: after[key] - before[key] for key in ("cpu_ns", "uptime_ns", "samples", "truncated")}
        busy = used["samples"] / after["frequency"] / (used["uptime_ns"] / 1e9)
        print(
            f"\nThe history, with {busy:.1f} of {after['cpus']} CPUs busy:"
            f" {used['cpu_ns'] / used['uptime_ns'] / after['cpus']:.3%} of the machine,"
            f" {after['memory_bytes'] / 1e6:.0f} MB, {used['truncated'] / used['samples']:.1%} truncated"
        )


def main() -> None:
    parts = {part.__name__: part for part in (compare, history)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--seconds", type=float, default=6, help="the length of a run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in [arguments.only] if arguments.only else parts:
            parts[name](Path(folder), arguments.seconds)


if __name__ == "__main__":
    main()
