"""Whole stacks of programs as distributions ship them, and the same stacks from libunwind."""

import functools

import pytest
from harness import BUILD, events, need, record, run
from workloads import WORKLOADS

SCALE = 0.25


@functools.cache
def prepare(program, folder):
    need(program)
    return WORKLOADS[program](folder, SCALE)


def samples_of(capture):
    return [event for event in events(capture) if event["type"] == "sample"]


@pytest.mark.parametrize("program", WORKLOADS)
def test_stacks_are_whole(tmp_path, tmp_path_factory, sampler, program):
    command = prepare(program, tmp_path_factory.getbasetemp())
    flags = ("-F", "3000", "--no-inline")
    samples = samples_of(record(tmp_path, *command, flags=flags, sampler=sampler))

    # The perf sampler cannot copy every stack, and exec and exit have none to copy.
    excused = {"no-registers"} | ({"copy-limit", "unreadable"} if sampler == "perf" else set())
    # How soon an interpreter is recognised depends on the machine's load.
    late = [
        i for i, sample in enumerate(samples[: len(samples) // 2]) if sample["end"] == "no-language"
    ]
    samples = samples[max(late, default=0) :]
    counted = [sample for sample in samples if sample["end"] not in excused]
    broken = [(sample["end"], sample["stack"][-1:]) for sample in counted if sample["truncated"]]
    assert len(counted) > 0.8 * len(samples) > 100
    assert len(broken) <= max(3, 0.005 * len(counted)), broken[:10]


@pytest.mark.parametrize("program", ["sqlite3", "g++"])
def test_rules_and_libunwind_agree(tmp_path, tmp_path_factory, program):
    captures = tmp_path / "rules.tacho", tmp_path / "libunwind.tacho"
    command = prepare(program, tmp_path_factory.getbasetemp())
    result = run(BUILD / "tests" / "unwind-twice", *captures, *command, status=None)
    if result.returncode == 77:
        pytest.skip(result.stderr)
    assert result.returncode == 0, result.stderr

    by_rules, by_libunwind = (samples_of(capture) for capture in captures)
    assert len(by_rules) == len(by_libunwind) > 100
    finished = [(a, b) for a, b in zip(by_rules, by_libunwind) if not b["truncated"]]
    assert len(finished) > 0.8 * len(by_rules)
    for a, b in finished:
        assert (a["end"], a["stack"]) == (b["end"], b["stack"])
