# SPDX-License-Identifier: GPL-2.0-or-later
"""What several guest tests do. Emulation is slow and uneven, so they ask for few samples."""

import json
import time
from collections import Counter

from harness import calls, is_whole, parse_folded, share
from machine import PATIENCE

RECORD = "tacho record -F 199 -o capture.tacho"
BUSCTL = "busctl --json=short --timeout=120 call org.tacho.Profiler1"
PROFILER = f"{BUSCTL} /org/tacho/Profiler1 org.tacho.Profiler1"


def sampled(folded):
    """An emulated timer skips most of its periods, and their time is a row of its own."""
    counts = parse_folded(folded)
    return Counter({stack: n for stack, n in counts.items() if stack[-1] != "[not sampled]"})


def stacks(guest, source="capture.tacho", user="root"):
    return sampled(guest.run(f"tacho export --format folded {source}", user=user).stdout)


def record(guest, arguments, user="root"):
    script = f"{RECORD} {arguments} >/dev/null; tacho export --format folded"
    return sampled(guest.run(script, user=user).stdout)


def info(guest, user="root"):
    return json.loads(guest.run("tacho info --json", user=user).stdout)


def only(counts, comm):
    return {stack: n for stack, n in counts.items() if stack[0] == comm}


def has_kernel_frame(stack, part=""):
    return any(part in frame and frame.endswith("_[k]") for frame in stack)


def in_main(counts):
    """Where the guest is short of CPU, a program's start can take more than its work."""
    return Counter({stack: count for stack, count in counts.items() if "main" in stack})


def assert_whole_shares(counts):
    """These are whole, named stacks of the program `shares`. Its split is not asked for: in a
    starved guest, each of the functions lasts about one turn of its CPU."""
    functions = ("sixty", "thirty", "ten")
    in_them = {stack: n for stack, n in counts.items() if set(functions) & set(stack)}
    assert share(in_them, is_whole) >= 0.9, counts
    at_work = share(in_main(counts), lambda s: any(calls(s, "main", name) for name in functions))
    assert at_work >= 0.5, counts


def eventually(probe, seconds=60):
    """Repeats the probe until its result is true, and returns that."""
    deadline = time.monotonic() + seconds * PATIENCE
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.5)
    return result


def work_as(guest, comm, user="root", prefix=""):
    """Runs `shares` under another name, long enough for the history to see it, and deletes it."""
    guest.run(f"cp /job/bin/shares {comm}; {prefix} ./{comm} 1500; rm {comm}", user=user)


def history_of(guest, comm, filters="--since -1h", user="root", at_least=8):
    """The stacks of a program in the history, once they have arrived."""
    source = f"--history --comm {comm} {filters}"

    def arrived():
        result = guest.run(f"tacho export --format folded {source}", user=user, status=None)
        counts = parse_folded(result.stdout)
        return sum(counts.values()) >= at_least and counts

    return eventually(arrived)


def now(guest):
    return int(guest.run("date +%s").stdout)


def service(guest, name):
    return guest.run(f"systemctl show --value -p {name} sysprof").stdout.strip()
