"""Nothing is lost at default settings to huge stacks or to a crowd of runnable threads."""

import pytest
from harness import assert_reached_by, build, info, need, need_root, record, share, stacks


@pytest.mark.parametrize("sampler", ["bpf"], indirect=True)
def test_rustc(tmp_path, sampler):
    """Its front end runs below one frame of 528 KiB."""
    need("rustc")
    item = "#[derive(Debug, Clone, PartialEq)] pub struct S{0} {{ pub a: Vec<String> }}\n"
    (tmp_path / "x.rs").write_text("".join(item.format(i) for i in range(600)))
    command = ["rustc", "--crate-type", "lib", "--emit", "metadata", "x.rs"]
    found = info(record(tmp_path, *command, flags=["--no-inline"], cwd=tmp_path))
    assert found["lost"] == 0 and found["samples"] > 100


@pytest.mark.parametrize("sampler", ["bpf"], indirect=True)
def test_a_huge_frame_that_comes_and_goes(tmp_path, sampler):
    """Its inside is left out of the copies, but not once other frames have taken its place."""
    counts = stacks(record(tmp_path, build(tmp_path / "huge-frame", "huge-frame.c")))
    assert share(counts, lambda stack: "[truncated]" in stack) < 0.02
    whole = {stack: n for stack, n in counts.items() if "[truncated]" not in stack}
    assert_reached_by(whole, "main", "hold_huge_frame", "below_huge_frame", at_least=200)
    assert_reached_by(whole, "descend", "below_small_frames", at_least=50)


def test_2000_runnable_threads(tmp_path, sampler):
    need_root("to run ahead of them")
    program = build(tmp_path / "runnable", "runnable.c", "-pthread")
    found = info(record(tmp_path, program, 2000, flags=["--no-inline"], sampler=sampler))
    assert found["lost"] == 0 and found["samples"] > 3000
