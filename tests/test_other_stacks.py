"""Stacks that go on in another, and those with a root of their own."""

import functools
import re
from collections import Counter

import pytest
from harness import PROGRAMS, build, events, is_whole, need, real_frames, record, run, share, stacks

FAST = ("-F", "4000", "--no-inline")


def ending_in(counts, function):
    """The user frames of the samples whose innermost function is FUNCTION."""
    found = {frames for frames in map(real_frames, counts) if frames[-1:] == (function,)}
    assert found, (function, counts.most_common(5))
    return found


def test_switches_of_stack(tmp_path, sampler):
    program = build(tmp_path / "switches", "switches.c")
    counts = stacks(record(tmp_path, program, flags=FAST, sampler=sampler))
    assert ending_in(counts, "in_task") == {("as_task", "in_task")}
    for chain in [
        ("main", "on_stack", "switched_once"),
        ("main", "on_stack", "first", "on_stack", "second", "on_stack", "switched_thrice"),
        ("main", "on_stack", "on_heap"),
        ("main", "on_stack", "returns", "on_stack", "back_on_own_stack"),
        ("main", "on_stack", "returns", "on_stack", "goes_deep", "deep_on_own_stack"),
        ("main", *4 * ("grow", "on_stack"), "grown"),
        ("run_thread", "on_stack", "in_thread"),
    ]:
        for frames in ending_in(counts, chain[-1]):
            if sampler == "bpf":
                assert is_whole(frames) and frames[-len(chain) :] == chain
            else:
                assert frames == ("[truncated]", *chain[-1 - chain[::-1].index("on_stack") :])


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

    def own(function):
        """Each stack without the runtime and cgo's glue, which differ between releases."""
        wanted = re.compile(r"\[truncated]|c_\w+|main\.(main|goBack|spin)").fullmatch
        return {tuple(filter(wanted, frames)) for frames in ending_in(counts, function)}

    if sampler == "perf":
        assert own("main.spin") == {("[truncated]", "main.goBack", "main.spin")}
        return
    once = ("main.main", "c_outer")
    twice = (*once, "main.goBack", "c_outer")
    assert own("main.spin") == {
        (*twice, "main.goBack", "main.spin"),
        ("c_thread", "main.goBack", "main.spin"),
    }
    assert own("c_after_callback") == {(*once, "c_after_callback"), (*twice, "c_after_callback")}
