#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""What a language's frames cost: beside py-spy or g++'s, and in the history. Run it as root.

py-spy must be on PATH.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from meter import Cost, run_py_spy, run_tacho
from rig import ROOT, Rig

sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "tests" / "support")]
import servers  # noqa: E402
import workloads  # noqa: E402

ROUNDS = 3
PYTHON = "/usr/bin/python3"
PROGRAMS = ROOT / "tests" / "programs"
TSC = "tests/node_modules/typescript/lib/tsc.js"
PY_SPY_RATE = 100  # its default; at tacho's it would hardly let Django run
DJANGO = f"{servers.PREFIX}/usr/lib/python3/dist-packages"
REPEAT = "import time\nend = time.monotonic() + {}\nwhile time.monotonic() < end: step()"
WORKLOADS = {
    "A loop, 4 frames deep": "def inner(): sum(i % 7 for i in range(2000))\ndef step(): inner()",
    "Django's requests": f"import sys; sys.path += ['{ROOT}/tests/programs', '{DJANGO}']\n"
    "import shop, django.test\nclient = django.test.Client()\ndef step(): client.get('/')",
}

# Watches the clock below 50 different functions, and adds up its pauses of 3 us to 10 ms.
WATCH = """import time
def f0():
    paused, last = 0, time.monotonic_ns()
    end = last + {} * 10**9
    while (now := time.monotonic_ns()) < end:
        paused += now - last if 3000 < now - last < 10**7 else 0
        last = now
    print(paused // 1000)
for n in range(50): exec(f"def f{{n + 1}}(): f{{n}}()")
f50()
"""


def list_profilers(folder: Path, text: str) -> dict[str, Callable[[], Cost]]:
    command = [PYTHON, "-B", "-c", text]
    return {
        "py-spy --native": lambda: run_py_spy(folder, command, PY_SPY_RATE),
        "tacho": lambda: run_tacho(folder, command, "--no-inline"),
    }


def compare(folder: Path, seconds: float) -> None:
    """Rounds take turns, and each row is their median."""
    servers.fetch_packages()
    for name, text in WORKLOADS.items():
        profilers = list_profilers(folder, f"{text}\n{REPEAT.format(seconds)}")
        rounds = [[run().us_per_sample for run in profilers.values()] for _ in range(ROUNDS)]
        theirs, ours = (statistics.median(costs) for costs in zip(*rounds))
        print(f"{name}: {ours:.0f} us a sample, 1/{theirs / ours:.0f} of py-spy's {theirs:.0f}")


def pauses(folder: Path, seconds: float) -> None:
    text = WATCH.format(seconds / 3)
    profilers = list_profilers(folder, text)
    taken: dict[str, list[float]] = {label: [] for label in profilers}
    for _ in range(2 * ROUNDS + 1):
        anyway_us = int(subprocess.check_output([PYTHON, "-c", text]))
        for label, run in profilers.items():
            samples = run().samples
            taken[label].append((int((folder / "output").read_text()) - anyway_us) / samples)
    for label, values in taken.items():
        print(f"{label} takes {statistics.median(values):.0f} us a sample from the program")


def list_runtimes(folder: Path, seconds: float) -> dict[str, list[str]]:
    """The two compilers have just started, and so show new code all the time."""
    source = str(PROGRAMS / "Scenes.java")
    return {
        "javac": ["javac", "-encoding", "UTF-8", "-d", str(folder), source],
        "Java's streams": ["java", "-cp", str(folder), "Scenes", "streams", str(seconds / 2)],
        "tsc": ["node", str(ROOT / TSC), "-p", str(ROOT / "viewer")],
        "Node's server": ["node", str(PROGRAMS / "scenes.js"), "server", str(seconds / 2)],
    }


def runtimes(folder: Path, seconds: float) -> None:
    commands = {"g++": workloads.gxx(folder, seconds), **list_runtimes(folder, seconds)}
    rounds = [
        [run_tacho(folder, command, "--no-inline").us_per_sample for command in commands.values()]
        for _ in range(ROUNDS)
    ]
    costs = [statistics.median(column) for column in zip(*rounds)]
    for name, cost in zip(commands, costs):
        print(f"{name}: {cost:.0f} us a sample, {cost / costs[0]:.1f} times g++'s")


def throughput(folder: Path, seconds: float) -> None:
    """Each program prints how much it has done. Runs with and without tacho take turns."""
    commands = list_runtimes(folder, seconds)
    subprocess.run(commands["javac"], check=True, capture_output=True)
    for name in ("Java's streams", "Node's server"):
        ratios = []
        for _ in range(3 * ROUNDS):
            alone = subprocess.check_output(commands[name]).split()[-1]
            run_tacho(folder, commands[name], "--no-inline", "-F", "99")
            ratios.append(int((folder / "output").read_text().split()[-1]) / int(alone))
        error = statistics.stdev(ratios) / len(ratios) ** 0.5
        print(f"{name} at 99 Hz: {statistics.mean(ratios):.1%} of its throughput, ± {error:.1%}")


def measure_history(rig: Rig, seconds: float) -> None:
    time.sleep(2 * seconds)
    before = rig.query_json("status")
    time.sleep(10 * seconds)
    after = rig.query_json("status")
    used = {
        key: after[key] - before[key] for key in ("cpu_ns", "uptime_ns", "samples", "truncated")
    }
    busy = used["samples"] / after["frequency"] / (used["uptime_ns"] / 1e9)
    print(
        f"\nThe history, with {busy:.1f} of {after['cpus']} CPUs busy:"
        f" {used['cpu_ns'] / used['uptime_ns'] / after['cpus']:.3%} of the machine,"
        f" {after['memory_bytes'] / 1e6:.0f} MB,"
        f" {used['truncated'] / used['samples']:.1%} truncated"
    )


def history_of_runtimes(folder: Path, seconds: float) -> None:
    """Java's streams and Node's server, which never pause."""
    commands = list_runtimes(folder, 40 * seconds)
    subprocess.run(commands["javac"], check=True, capture_output=True)
    with Rig() as rig:
        rig.make_cgroup()
        rig.start()
        for name in ("Java's streams", "Node's server"):
            rig.work(*commands[name])
        measure_history(rig, seconds)


def history(folder: Path, seconds: float) -> None:
    """Django under gunicorn and DokuWiki under php-fpm, each with a client that never pauses."""
    with Rig() as rig:
        rig.make_cgroup()
        rig.start()
        for name in ("gunicorn", "php-fpm"):
            (rig.folder / name).mkdir()
            serving = servers.serve(name, rig.folder / name, lambda words: rig.work(*words))
            rig.enter_context(rig.enter_context(serving).load())
        measure_history(rig, seconds)


def main() -> None:
    every = compare, pauses, history, runtimes, throughput, history_of_runtimes
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--seconds", type=float, default=6, help="the length of a run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in [arguments.only] if arguments.only else parts:
            parts[name](Path(folder), arguments.seconds)


if __name__ == "__main__":
    main()
