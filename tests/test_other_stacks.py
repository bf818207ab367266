"""Stacks that go on in another, and those with a root of their own."""

import functools
from collections import Counter

import pytest
from chains import assert_callbacks, assert_switches, ending_in
from harness import PROGRAMS, build, events, is_whole, need, record, run, share, stacks

FAST = ("-F", "4000", "--no-inline")


def test_switches_of_stack(tmp_path, sampler):
    program = build(tmp_path / "switches", "switches.c")
    counts = stacks(record(tmp_path, program, flags=FAST, sampler=sampler))
    assert_switches(counts, sampler)


def test_boost_context(tmp_path, sampler):
    library = run("gcc", "-print-file-name=libboost_context.so").stdout.strip()
    if "/" not in library:
        pytest.skip("Boost.Context is not installed")
    program = build(tmp_path / "fibre", "boost-fibre.c", library)
    counts = stacks(record(tmp_path, program, flags=FAST, sampler=sampler))
    assert {frames[1:] for frames in ending_in(counts, "work")} == {("in_fibre", "work")}
    assert all(map(is_whole, ending_in(counts, "work")))

    switching = Counter({s: n for s, n in counts.items() if s[-1] == "jump_fcontext"})
    assert share(switching, is_whole) > 0.95
    assert {stack[-2] for stack in switching if is_whole(stack)} <= {"resume", "in_fibre"}


def test_worker_of_io_uring(tmp_path, sampler):
    program = build(tmp_path / "ring-worker", "ring-worker.c")
    if run(program, status=None).returncode == 77:
        pytest.skip("io_uring is not allowed here")
    capture = record(tmp_path, program, flags=FAST, sampler=sampler)
    samples = [event for event in events(capture) if event["type"] == "sample"]
    if not any(frame.endswith("_[k]") for stack in stacks(capture) for frame in stack):
        pytest.skip("the kernel may not be sampled")
    # Only the kernel's frames show what thread it is, and the kernel can fail to give them all.
    ends = Counter(s["end"] for s in samples if s["tid"] != s["pid"])
    assert set(ends) <= {"kernel-thread", "no-registers"}
    assert share(ends, lambda end: end == "kernel-thread") > 0.95


@functools.cache
def build_callback(folder):
    need("go", "gcc")
    program = folder / "go-callback"
    run("go", "build", "-buildvcs=false", "-o", program, cwd=PROGRAMS / "go-callback")
    return program


def test_callbacks_from_c_into_go(tmp_path_factory, tmp_path, sampler):
    program = build_callback(tmp_path_factory.getbasetemp())
    counts = stacks(record(tmp_path, program, flags=FAST, sampler=sampler))
    assert_callbacks(counts, sampler)
