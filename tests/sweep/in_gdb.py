"""Runs inside gdb: stops a program at random moments, and writes the stack of each thread."""

import contextlib
import json
import os
import random
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gdb  # type: ignore
from processes import cpu_seconds

MAX_FRAMES = 300
PATIENCE_SECONDS = 30
SETTINGS = """
set auto-load off
set debuginfod enabled off
set debug-file-directory /nonexistent
set libthread-db-search-path /nonexistent
set exec-file-mismatch warn
set backtrace past-main on
set backtrace past-entry on
set print frame-arguments none
set print thread-events off
set demangle-style none
handle all nostop noprint pass
handle SIGSTOP stop nopass
"""


def attach_to_busiest(root: int, name: str) -> None:
    before = cpu_seconds(root, name)
    time.sleep(0.05)
    after = cpu_seconds(root, name)
    used, pid = max(((after[pid] - before.get(pid, 0), pid) for pid in after), default=(0, 0))
    # It may end at any moment.
    with contextlib.suppress(gdb.error):
        if used > 0:
            gdb.execute(f"attach {pid}")


def run_for(pid: int, seconds: float) -> None:
    def stop() -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGSTOP)

    # gdb hangs if another of its threads takes a SIGCHLD.
    timer = threading.Timer(seconds, stop)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD})
    timer.start()
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    with contextlib.suppress(gdb.error):
        gdb.execute("continue", to_string=True)
    timer.cancel()


def frame_addresses() -> Iterator[int]:
    """Leaves out the frames that only debug information tells of."""
    with contextlib.suppress(gdb.error):
        frame = gdb.newest_frame()
        while frame is not None and frame.level() < MAX_FRAMES:
            if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
                yield int(frame.pc())
            frame = frame.older()


def describe_threads(seen: set[tuple[int, int]]) -> Iterator[dict[str, Any]]:
    """Passes over a thread that stands where one stood before, as those that wait do."""
    for thread in gdb.selected_inferior().threads():
        with contextlib.suppress(gdb.error):
            thread.switch()
            frame = gdb.newest_frame()
            place = int(frame.pc()), int(frame.read_register("sp"))
            if place not in seen:
                seen.add(place)
                yield {"tid": thread.ptid[1], "addresses": list(frame_addresses())}


def take_stops(root: int, name: str, count: int, seconds: float, output: str) -> None:
    """Stops descendants of ROOT that have this name COUNT times, in SECONDS of their running."""
    for setting in SETTINGS.strip().splitlines():
        gdb.execute(setting, to_string=True)
    deadline = time.monotonic() + PATIENCE_SECONDS
    stops: list[dict[str, Any]] = []
    seen: set[tuple[int, int]] = set()
    while len(stops) < count and time.monotonic() < deadline:
        pid = gdb.selected_inferior().pid
        if pid == 0:
            attach_to_busiest(root, name)
            continue
        resumed_ns = time.time_ns()
        run_for(pid, random.uniform(0.2, 1.8) * seconds / count)
        if gdb.selected_inferior().pid != 0:
            maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
            stops.append(
                {
                    "code": [line for line in maps if "x" in line.split()[1]],
                    "threads": list(describe_threads(seen)),
                    "after_ns": resumed_ns,
                    "before_ns": time.time_ns(),
                }
            )
    Path(output).write_text(json.dumps(stops))
