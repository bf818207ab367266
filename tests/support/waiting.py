"""What the tests of waits share."""

import json
from collections import Counter, namedtuple

from harness import real_frames, tacho

Wake = namedtuple("Wake", "functions weight pid name waker_functions")


def state_of(stack):
    return stack[-1][6:-1] if stack[-1].startswith("[wait:") else "running"


def within(counts, function):
    return Counter({stack: n for stack, n in counts.items() if function in real_frames(stack)})


def by_state(counts):
    states = Counter()
    for stack, count in counts.items():
        states[state_of(stack)] += count
    return states


def main_cause(counts, function):
    """The state that FUNCTION was blocked in for longest. Time for a CPU depends on the load."""
    states = by_state(within(counts, function))
    del states["cpu"], states["throttled"], states["running"]
    assert states, counts
    return states.most_common(1)[0][0]


def weights(*arguments, run=tacho, **options):
    """The total nanoseconds of each function."""
    report = json.loads(run("report", "--json", "--limit", 0, *arguments, **options).stdout)
    return Counter({row["name"]: row["total"]["weight"] for row in report["functions"]})


def wakes(*arguments, run=tacho, **options):
    found = []
    for line in run("dump", "--json", *arguments, **options).stdout.splitlines():
        if (event := json.loads(line))["type"] == "wake":
            waker = event["waker"]
            own, theirs = ([frame["function"] for frame in e["stack"]] for e in (event, waker))
            found.append(Wake(own, event["weight"], waker["pid"], waker["comm"], theirs))
    return found


def woken_share(found, function, wanted):
    """Of the time that FUNCTION waited, the part whose waker satisfies WANTED."""
    own = [wake for wake in found if function in wake.functions]
    assert own, found[:5]
    return sum(wake.weight for wake in own if wanted(wake)) / sum(wake.weight for wake in own)
