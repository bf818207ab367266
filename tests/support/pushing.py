"""What the tests of `tacho push` compare."""

import json
import re
from collections import Counter

from harness import tacho

CPU = ("cpu", "nanoseconds")
WAITS = ("off_cpu", "nanoseconds")
PROTOCOLS = ["pyroscope", "otlp"]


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
