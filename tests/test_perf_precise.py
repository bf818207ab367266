"""perf.data of a precise event, such as cycles:P, whose stacks are from after the instruction.

Few virtual machines have such events, so the samples are made from a program's single steps.
"""

import re
import struct

import pytest
from advice import perf_record, said_of
from harness import build, events, run, tacho
from naming import build_id
from perf_data import REGS_USER, STACK_USER, USUAL, Event, PerfData

IP = 8  # among the registers
STEP = struct.Struct("<20QQ")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("precise") / "stepped"
    return build(path, "stepped.c", "-static", "-no-pie", "-Wl,--build-id")


@pytest.fixture(scope="module")
def steps(program):
    """The registers and the stack before each instruction."""
    output, at, found = run(program, text=False).stdout, 0, []
    while at < len(output):
        *regs, size = STEP.unpack_from(output, at)
        at += STEP.size + size
        found.append((regs, output[at - size : at]))
    assert len(found) > 1000
    return found


def write_samples(path, program, steps, skid):
    """A sample of each instruction, with the state from SKID instructions later."""
    data = PerfData([Event("cycles:P", USUAL | REGS_USER | STACK_USER)])
    data.build_ids[program] = build_id(program)
    segment = re.search(
        r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", run("readelf", "-lW", program).stdout
    )
    offset, start, size = (int(number, 16) for number in segment.groups())
    records = [data.comm(1, "app"), data.mmap(2, program, start, size, offset)]
    for time, ((now, _), (later, stack)) in enumerate(zip(steps, steps[skid:]), 10):
        regs = [*later[:IP], now[IP], *later[IP + 1 :]]
        state = {"regs": regs, "stack": stack, "room": len(stack) + 8, "exact": skid > 0}
        records.append(data.sample(time, [now[IP]], **state))
    path.write_bytes(data.file(*records))
    return path


def unwound(path):
    return [
        (event["end"], [frame["function"] for frame in event["stack"]])
        for event in events(path)
        if event["type"] == "sample"
    ]


@pytest.fixture(scope="module")
def truth(program, steps):
    samples = unwound(write_samples(program.with_name("truth"), program, steps, 0))
    assert {end for end, _ in samples} == {"entry"}
    return samples


def test_state_from_right_after_the_instruction(program, steps, truth, tmp_path):
    samples = unwound(write_samples(tmp_path / "data", program, steps, 1))
    others = [(got, true) for got, true in zip(samples, truth) if got != true]
    assert all(got == ("skid", true[1][:1]) for got, true in others), others
    assert len(others) < 0.03 * len(samples)


def test_state_from_much_later(program, steps, truth, tmp_path):
    data = write_samples(tmp_path / "data", program, steps, 40)
    samples = unwound(data)
    assert sum(end == "skid" for end, _ in samples) > len(samples) / 2
    assert "not precise" in " ".join(tacho("report", data).stdout.split())

    # An indirect call can have reached any function, so a few such callers pass.
    calls = {tuple(stack[:2]) for _, stack in truth}
    false = [stack for _, stack in samples if len(stack) > 1 and tuple(stack[:2]) not in calls]
    assert len(false) < 0.03 * len(samples)


@pytest.mark.long
def test_the_event_that_the_warning_names(program, steps, busy, tmp_path):
    """Without counters, perf samples its timer in the place of that event."""
    said = said_of(write_samples(tmp_path / "precise", program, steps, 40))
    event = re.search("an event that is not precise, such as '(.*)'", said)[1].split()
    data = perf_record(tmp_path / "data", "-N", "-F", 499, *event, "--call-graph=dwarf", busy, 300)
    assert "precise" not in said_of(data)
    assert "skid" not in {end for end, _ in unwound(data)}
