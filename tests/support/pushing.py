"""What the tests of `tacho push` compare."""

import json
import random
import re
from collections import Counter

import known
from harness import tacho
from receiver import Answer

CPU = ("cpu", "nanoseconds")
WAITS = ("off_cpu", "nanoseconds")
PROTOCOLS = ["pyroscope", "otlp"]
N_LONG_NAMES = 2000


def stored(receiver, kind=CPU, **labels):
    """The weight of each stack, as a query of the receiver would sum it up."""
    weights = Counter()
    for (own, stack), weight in receiver.stored(kind).items():
        if set(labels.items()) <= own:
            weights[stack] += weight
    return weights


def dumped(*arguments, kind="sample", run=tacho):
    """The same from `tacho dump`."""
    weights, stacks = Counter(), {}
    for line in run("dump", "--json", *arguments).stdout.splitlines():
        head, _, frames = line.partition(',"stack":')
        event = json.loads(head + "}" * bool(frames))
        if event["type"] != kind:
            continue
        if frames not in stacks:
            names = re.findall(r'\{"function":("(?:[^"\\]|\\.)*"|null)', frames)
            stacks[frames] = tuple(json.loads(name) or "[unknown]" for name in reversed(names))
        stack = ("[truncated]",) * event["truncated"] + stacks[frames]
        stack += (f"[wait:{event['state']}]",) if kind == "wait" else ()
        weights[stack or ("[unknown]",)] += event["weight"]
    return weights


def write_long_names(path, tasks=(known.SERVER,)):
    """Three windows of time in one batch, each of which takes two requests of 256 KiB."""
    rng = random.Random(0)
    lines = []
    for i in range(N_LONG_NAMES):
        lines += known.samples(20 * i, tasks[i % len(tasks)], (rng.randbytes(200).hex(),), 1)
    return known.write(path, lines)


def refuse_large_after(receiver, n_taken):
    """Its limit falls below such a request once it has taken some."""
    receiver.script = lambda request: (
        Answer(413) if request.wire_size > 45_000 and len(receiver.requests) > n_taken else None
    )
