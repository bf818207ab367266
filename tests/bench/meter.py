# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs tacho or a peer from start to named stacks, and measures what the profiler used."""

import json
import os
import re
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

from rig import BUILD, ROOT

TACHO = str(BUILD / "tacho")
# In a program that is not position-independent, perf stops just above main.
THREAD_ENTRIES = ("_start", "clone", "__clone", "__libc_start_main", "__libc_start_call_main")


@dataclass
class Cost:
    cpu_seconds: float = 0
    peak_mb: float = 0
    samples: int = 0
    whole: int | None = None
    pipeline_seconds: float = 0  # of the CPU time, on tacho's one ordered thread
    lost: int = 0
    size: int = 0
    answer_seconds: float = 0  # from the program's end until the last step is done
    read_seconds: float = 0  # of that last step alone
    memory_mb: list[float] = field(default_factory=list)  # over the recording

    @property
    def us_per_sample(self) -> float:
        return self.cpu_seconds * 1e6 / self.samples


def resident_mb(pid: int, key: str) -> float:
    """Of a profiler and its workers, but not of the command. Shared pages count in each."""
    try:
        children = [
            child
            for task in Path(f"/proc/{pid}/task").iterdir()
            for child in (task / "children").read_text().split()
        ]
        texts = [Path(f"/proc/{each}/status").read_text() for each in (pid, *children)]
    except OSError:
        return 0
    own = [texts[0], *(text for text in texts[1:] if text.startswith("Name:\ttacho-worker"))]
    return sum(int(kb) for text in own for kb in re.findall(key + r":\s+(\d+)", text)) / 1024


def read_pipeline_seconds(pid: int) -> float:
    try:
        for task in Path(f"/proc/{pid}/task").iterdir():
            if (task / "comm").read_text() == "tacho-pipeline\n":
                return int((task / "schedstat").read_text().split()[0]) / 1e9
    except OSError:
        pass
    return 0


def run_step(cost: Cost, command: list[str], output: Path, is_recording: bool = False) -> None:
    with open(output, "wb") as out:
        process = subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        cost.peak_mb = max(cost.peak_mb, resident_mb(process.pid, "VmHWM"))
        if is_recording:
            cost.memory_mb.append(resident_mb(process.pid, "VmRSS"))
            cost.pipeline_seconds = max(cost.pipeline_seconds, read_pipeline_seconds(process.pid))
        time.sleep(0.05 if is_recording else 0.005)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    cost.cpu_seconds += ended[2].ru_utime + ended[2].ru_stime


def run_steps(folder: Path, record: list[str], command: list[str], read: list[str]) -> Cost:
    cost, usage = Cost(), folder / "usage"
    measured = [str(BUILD / "tests" / "usage"), str(usage), *command]
    run_step(cost, [*record, "--", *measured], folder / "output", is_recording=True)
    start = time.monotonic()
    run_step(cost, read, folder / "stacks")
    cost.read_seconds = time.monotonic() - start
    cost.answer_seconds = time.time() - usage.stat().st_mtime
    cost.cpu_seconds -= float(usage.read_text())
    return cost


def run_tacho(
    folder: Path, command: list[str], *flags: str, verb: str = "export", program: str = TACHO
) -> Cost:
    capture = str(folder / "capture.tacho")
    Path(capture).unlink(missing_ok=True)
    read = [program, verb, capture, *(["--format", "folded"] if verb == "export" else [])]
    cost = run_steps(folder, [program, "record", "-o", capture, *flags], command, read)
    info = json.loads(subprocess.check_output([TACHO, "info", capture, "--json"]))
    cost.samples, cost.lost = info["samples"], info["lost"]
    cost.whole = cost.samples - info["truncated"]
    cost.size = os.path.getsize(capture)
    return cost


def run_samply(folder: Path, command: list[str]) -> Cost:
    """It asks for cycles, which the shim turns into the clock that the others sample."""
    shim, profile = folder / "shim.so", folder / "samply.json"
    source = ROOT / "tests" / "programs" / "other-kernel.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", shim, source], check=True)
    record = ["env", f"LD_PRELOAD={shim}", "UNKNOWN_CPU=-2", "samply", "record", "--rate", "999"]
    record += ["--save-only", "--unstable-presymbolicate", "-o", str(profile)]
    cost = run_steps(folder, record, command, ["true"])
    threads = json.loads(profile.read_text())["threads"]
    cost.samples = sum(thread["samples"]["length"] for thread in threads)
    cost.size = sum(file.stat().st_size for file in folder.glob("samply*.json"))
    return cost


def run_py_spy(folder: Path, command: list[str], rate: int) -> Cost:
    """It attaches, since it would not find Python behind the program that measures the command."""
    cost, profile = Cost(), folder / "py-spy.folded"
    with open(folder / "output", "wb") as out, subprocess.Popen(command, stdout=out) as process:
        time.sleep(0.1)
        flags = ["--native", "-f", "raw", "-r", str(rate), "-o", str(profile)]
        run_step(cost, ["py-spy", "record", *flags, "-p", str(process.pid)], folder / "said")
    cost.samples = sum(int(line.rsplit(" ", 1)[1]) for line in profile.read_text().splitlines())
    return cost


def run_perf(folder: Path, command: list[str], *flags: str) -> Cost:
    """With its default ring, perf often loses the first mmap records and then unwinds nothing."""
    data = str(folder / "perf.data")
    record = [
        "perf",
        "record",
        "-q",
        "-N",
        "-e",
        "cpu-clock",
        "-F",
        "999",
        "-m",
        "4M",
        "-o",
        data,
        *flags,
    ]
    cost = run_steps(folder, record, command, ["perf", "script", "--no-inline", "-i", data])
    stats = subprocess.check_output(["perf", "report", "--stats", "-i", data], text=True)
    cost.samples = int(re.findall(r"SAMPLE events:\s+(\d+)", stats)[0])
    stacks = (folder / "stacks").read_text(errors="replace").split("\n\n")
    outer = re.compile(r"\b(" + "|".join(THREAD_ENTRIES) + ")")
    cost.whole = sum(bool(outer.search("".join(stack.splitlines()[-3:]))) for stack in stacks)
    losses = ["perf", "script", "--show-lost-events", "-F", "time", "-i", data]
    found = re.findall(r"LOST lost (\d+)", subprocess.check_output(losses, text=True))
    cost.lost = sum(int(count) for count in found)
    cost.size = os.path.getsize(data)
    os.unlink(data)
    return cost
