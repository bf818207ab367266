"""Synthetic histories at 19 Hz, with daily rhythms, bursts, nightly jobs and known steps."""

import math
import random
from dataclasses import dataclass, field

import known

DAY = 1440
PERIOD_MS = 53
MIX = {"check_token": 0.1, "parse": 0.3, "query": 0.4, "render": 0.2}


def draw_count(rng, cpus):
    """The samples of a minute."""
    mean = cpus * 60_000 / PERIOD_MS
    return max(0, round(rng.gauss(mean, math.sqrt(mean))))


@dataclass
class Unit:
    """COSTS(minute) gives the CPUs of each function below `main`, and BUILD(minute) its build."""

    name: str
    costs: object
    build: object = lambda minute: known.BUILD_ID
    pid: object = lambda minute: 100
    folder: object = lambda minute: "/usr/bin"
    cgroup: str = ""


def lines_of(unit, minute, rng):
    cgroup = known.field(unit.cgroup or f"/system.slice/{unit.name}.service")
    name, pid = known.field(unit.name), unit.pid(minute)
    start = f"sample\t{minute * 60_000}\t{pid}\t{pid}\t{name}\t{name}\t{cgroup}\twhole\tmain\t"
    yield f"build\t{unit.build(minute)}\nfolder\t{unit.folder(minute)}"
    for stack, cpus in unit.costs(minute).items():
        if count := draw_count(rng, cpus):
            yield f"count\t{count}\n{start}" + "\t".join(map(known.field, stack.split(" > ")))


def write(path, units, minutes, seed=0, extra=lambda minute: ()):
    """MINUTES count from known.START_SECONDS; those that it leaves out are a gap."""
    rng, lines, previous = random.Random(seed), [f"weight\t{PERIOD_MS}"], None
    for minute in minutes:
        if previous not in (None, minute - 1):
            lines += [f"lost\t{previous * 60_000 + 59_999}\t0", "gap"]
        lines += [f"lost\t{minute * 60_000}\t0"] * (previous != minute - 1)
        lines += extra(minute)
        for unit in units:
            lines += lines_of(unit, minute, rng)
        previous = minute
    return known.write(path, [*lines, f"lost\t{previous * 60_000 + 59_999}\t0"])


def minute_of(time_ns):
    return (time_ns / 1e9 - known.START_SECONDS) / 60


def serve(load=1.0, **factors):
    return {f"handle > {name}": load * share * factors.get(name, 1) for name, share in MIX.items()}


def make_rhythm(rng):
    """The load by the minute of the day: a wave, or office hours with a steep start."""
    depth, phase = rng.uniform(0.1, 0.5), rng.uniform(0, DAY)
    second, width = rng.uniform(0, 0.3) * depth, rng.uniform(15, 40)

    def wave(minute):
        angle = 2 * math.pi * (minute + phase) / DAY
        return 1 + depth * math.sin(angle) + second * math.sin(2 * angle)

    def office(minute):
        hours = (minute + phase) % DAY
        return 1 + depth * (
            math.tanh((hours - 480) / 2 / width) * math.tanh((1080 - hours) / 2 / width)
        )

    return rng.choice([wave, wave, office])


def make_job(rng, days):
    """The CPUs by minute of a job that runs each night, not quite at one time or for as long."""
    start, length, cpus = rng.randrange(DAY), rng.uniform(20, 150), rng.uniform(0.3, 2)
    job = {}
    for day in range(-1, days):
        first = day * DAY + start + rng.randrange(15)
        for minute in range(first, first + round(length * rng.uniform(0.8, 1.2))):
            job[minute] = cpus * rng.gauss(1, 0.04)
    return job


@dataclass
class Week:
    """A service of about one CPU with a nightly job of its own, and a nightly backup.
    NOISE is that of each minute's load, and WANDER that which takes half an hour to pass."""

    seed: int
    n_steps: int = 3
    noise: float = 0.05
    wander: float = 0.02
    days: int = 7
    steps: list = field(default_factory=list)

    def __post_init__(self):
        rng = random.Random(self.seed)
        length, rhythm = self.days * DAY, make_rhythm(rng)
        self.loads, drift = [], 0
        for minute in range(length):
            drift += -drift / 30 + rng.gauss(0, self.wander * math.sqrt(2 / 30))
            self.loads.append(rhythm(minute) * math.exp(rng.gauss(drift, self.noise)))
        for _ in range(6 * self.days):
            first, factor = rng.randrange(length), rng.uniform(1.3, 3)
            for minute in range(first, min(first + rng.randint(1, 15), length)):
                self.loads[minute] *= factor
        self.vacuum, self.backup = make_job(rng, self.days), make_job(rng, self.days)
        self.place_steps(rng, length)

    def place_steps(self, rng, length):
        """Each lasts six hours or more. It is of the load, or of one function."""
        while len(self.steps) < self.n_steps:
            minute = rng.randrange(60, length - 60)
            if all(abs(minute - step[0]) > 360 for step in self.steps):
                self.steps.append(
                    (minute, rng.choice([1.2, 1.2, 0.8]), rng.choice([None, "query"]))
                )
        self.steps.sort()

    def costs(self, minute):
        shares = dict(MIX)
        for start, factor, function in self.steps:
            if minute >= start and function is None:
                shares = {name: share * factor for name, share in shares.items()}
            elif minute >= start:
                shares[function] = max(0, shares[function] + (factor - 1) * sum(shares.values()))
        costs = {f"handle > {name}": self.loads[minute] * share for name, share in shares.items()}
        return {**costs, "vacuum": self.vacuum.get(minute, 0)}

    def write(self, path):
        backup = Unit("backup", lambda minute: {"compress": self.backup.get(minute, 0)})
        return write(path, [Unit("api", self.costs), backup], range(self.days * DAY), self.seed)

    def judge(self, findings):
        """Returns the pairs of a step and its finding, the steps missed, and the false findings."""
        found, false = {}, []
        for finding in findings:
            near = [
                step for step in self.steps if abs(minute_of(finding["time_ns"]) - step[0]) <= 10
            ]
            if near and near[0] not in found and finding["name"] == "api.service":
                found[near[0]] = finding
            else:
                false.append(finding)
        return list(found.items()), [step for step in self.steps if step not in found], false
