"""Python's functions between the native ones, in each version, with no flag."""

import json
import os
import re

import pytest
from harness import PROGRAMS, ROOT, need, run, tacho, warnings_of
from interpreters import (
    CONDA_PYTHONS,
    ask_minor,
    assert_split,
    attach,
    count_churned,
    find_python,
    fraction,
    legible,
    names,
    play,
    samples,
    under,
    versions,
)

SCENES = PROGRAMS / "scenes.py"
FAST = ["-F", "7001"]


@pytest.fixture(params=versions(*CONDA_PYTHONS, "3.9-stripped", "3.14-stripped"))
def python(request):
    return find_python(request.param)


def assert_always(found, wanted, but=0.01):
    assert fraction(found, wanted) >= 1 - but, [sample for sample in found if not wanted(sample)][0]


def test_the_layout_is_that_of_the_headers(python):
    need("gcc")
    headers = run(python, "-c", "import sysconfig; print(sysconfig.get_path('include'))").stdout
    row = run(ROOT / "tools/layouts/print-row", "python", headers.strip()).stdout
    assert row in (ROOT / "symbolizer/runtimes/python/layouts.inc").read_text()


@pytest.mark.once
def test_a_known_split(python, tmp_path):
    assert_split(play(tmp_path, python, "split", 0.9, FAST))


def test_attaching_names_the_first_sample_too(python, tmp_path, spawn):
    capture = attach(tmp_path, spawn, [python, SCENES, "split", 600], *FAST)
    assert_split(capture)
    assert names(samples(capture)[0])[:2] == ["<module>", "split"]


def test_lines_are_those_of_the_traceback(python, tmp_path):
    found = legible(under(samples(play(tmp_path, python, "lines")), "spin"))
    told = [tuple(frame) for frame in json.loads((tmp_path / "output").read_text())]
    assert len(told) == 7
    for sample in found:
        own = [frame for frame in sample.frames if frame.language == "python"]
        assert [(f.function.split(".")[-1], f.source, f.line) for f in own[:-3]] == told
    if ask_minor(python) >= 11:
        assert names(found[0])[5:7] == ["Größe.測定", "Größe.測定.<locals>.<lambda>"]

    text = SCENES.read_text().splitlines()
    leaves = [[frame for frame in sample.frames if frame.language][-1] for sample in found]
    assert fraction(leaves, lambda leaf: "total +=" in text[leaf.line - 1]) > 0.6
    assert_always(leaves, lambda leaf: re.search("total|range|def spin", text[leaf.line - 1]), 0)


def test_calls_to_c_and_back_are_in_order(python, tmp_path):
    capture = play(tmp_path, python, "through_c")
    loop = "_PyEval_EvalFrameDefault"

    def outline(sample):
        kept = (
            f.function
            for f in sample.frames
            if f.language or re.match(f"{loop}$|ffi_call$|qsort", f.function)
        )
        return re.sub("(qsort\\w* )+", "qsort ", " ".join(kept))

    found = under(samples(capture), "spin")
    assert_always(
        found,
        lambda s: outline(s) == f"{loop} <module> through_c key ffi_call qsort compare spin"
        or "ffi_call" not in outline(s)
        and outline(s) == f"{loop} <module> through_c key qsort compare spin",
    )
    every = under(samples(capture, "--frames", "all"), "spin")
    assert_always(
        every,
        lambda s: re.search(f"through_c ({loop} )+key .*qsort {loop} compare", outline(s))
        is not None,
        0.1,
    )
    only = legible(under(samples(capture, "--frames", "language"), "spin"))
    assert {tuple(frame.function for frame in sample.frames) for sample in only} == {
        ("<module>", "through_c", "key", "compare", "spin")
    }


def test_recursion_is_whole(python, tmp_path):
    found = under(samples(play(tmp_path, python, "deep", 0.3, ["-F", "149"])), "spin", at_least=10)
    expected = ["<module>", "deep", *["recurse"] * 900, "spin_to_end", "spin"]
    assert_always(legible(found), lambda sample: sample.is_whole and names(sample) == expected, 0)


def test_what_is_past_the_limit_is_marked(python, tmp_path):
    capture = play(tmp_path, python, "too_deep", 0.2, ["-F", "499", "--stack-limit", "2M"])
    for sample in legible(under(samples(capture), "spin", at_least=20)):
        assert not sample.is_whole and sample.frames[0].function == "recurse"
        assert len(names(sample)) == 2048
    assert "more frames than the limit" in warnings_of(capture)["truncated"]


def test_each_thread_has_its_own_frames_with_the_gil_or_without(python, tmp_path):
    found = samples(play(tmp_path, python, "threads", 0.5))
    for name in ("compress", "left", "right"):
        own = [sample for sample in found if sample.comm == name]
        assert len(own) >= 10
        assert not {"compress", "left", "right"} - {name} & {n for s in own for n in names(s)}
        assert fraction(own, lambda sample: name in names(sample) and sample.is_whole) > 0.8
    in_spin = [frame for sample in legible(under(found, "spin")) for frame in sample.frames]
    assert all(frame.line > 0 for frame in in_spin if frame.function == "spin_to_end")


@pytest.mark.parametrize("prefix", [[], ["unshare", "--pid", "--fork"]], ids=["plain", "container"])
def test_a_fork_that_python_did_not_make(python, tmp_path, prefix):
    capture = tmp_path / "fork.tacho"
    tacho("record", "-o", capture, "--", *prefix, python, SCENES, "raw_fork", 0.2)
    expected = ["<module>", "raw_fork", "in_child", "spin_to_end", "spin"]
    assert_always(under(samples(capture), "spin"), lambda sample: names(sample) == expected)


def test_no_name_is_wrong_while_functions_come_and_go(python, tmp_path):
    assert count_churned(samples(play(tmp_path, python, "churn", 0.4, FAST))) > 50


def test_short_calls_make_no_impossible_stack(python, tmp_path):
    found = under(samples(play(tmp_path, python, "alternate", 0.5, ["-F", "15000"])), "alternate")
    possible = re.compile(r"<module> alternate( running|( (a|b)_outer( \3_inner| \[unknown\])?))?")
    assert_always(found, lambda s: not s.is_whole or possible.fullmatch(" ".join(names(s))), 0)
    assert_always(found, lambda sample: sample.is_whole)
    assert {"a_inner", "b_inner"} < {name for sample in found for name in names(sample)}


def test_a_trace_function_stands_inside_the_function_that_it_traces(python, tmp_path):
    found = under(samples(play(tmp_path, python, "traced"), "--frames", "all"), "traced_key")
    assert_always(found, lambda sample: sample.is_whole)
    for sample in found:
        functions = [frame.function for frame in sample.frames]
        assert "PyList_Sort" not in functions[functions.index("traced_key") :]
        assert "builtin_sorted" not in functions[functions.index("traced_key") :]


def test_a_loop_that_is_being_entered_keeps_its_callers(python, tmp_path):
    found = samples(play(tmp_path, python, "mapped", 0.4, ["-F", "9001"]))
    first = found.index(under(found, "mapped")[0])
    assert fraction(found[first:], lambda sample: sample.is_whole) > 0.995


def test_a_task_has_no_invented_caller(python, tmp_path):
    for sample in legible(under(samples(play(tmp_path, python, "gather", 0.4)), "spin")):
        assert names(sample)[-3].endswith("_run") and "gatherer" not in names(sample)


def test_a_generator_that_is_thrown_into_is_whole_or_marked(python, tmp_path):
    found = under(samples(play(tmp_path, python, "throw")), "spin")
    is_linked = ask_minor(python) >= 11
    for sample in legible(found) if is_linked else found:
        assert names(sample)[-3:] == ["catcher", "spin_to_end", "spin"]
        if sample.is_whole or is_linked:
            assert names(sample)[:2] == ["<module>", "throw"] and sample.is_whole


def test_a_thread_in_two_interpreters(python, tmp_path):
    found = under(samples(play(tmp_path, python, "subinterpreter", 0.4)), "inside")
    expected = ["<module>", "subinterpreter", "<module>", "inside"]
    assert_always(found, lambda sample: sample.is_whole and names(sample) == expected)


def test_a_name_that_cannot_be_read_is_unknown(python, tmp_path):
    capture = play(tmp_path, python, "absent_name")
    expected = ["<module>", "absent_name", "[unknown]", "spin_to_end", "spin"]
    assert_always(under(samples(capture), "spin"), lambda sample: names(sample) == expected)
    assert "unread" in tacho("info", "--json", capture).stdout


@pytest.mark.parametrize("version", versions("3.9", "3.12", "3.14"))
def test_a_greenlet_is_a_root_of_its_own(version, tmp_path):
    python = find_python(version, "greenlet")
    if run(python, "-c", "import greenlet", status=None).returncode != 0:
        pytest.skip("python3-greenlet is not installed")
    found = under(samples(play(tmp_path, python, "greenlets")), "spin")
    assert_always(
        found, lambda s: s.is_whole and names(s) == ["in_greenlet", "spin_to_end", "spin"]
    )


@pytest.mark.long
@pytest.mark.parametrize("version", ["3.13", "3.14", "3.15"])
def test_with_the_jit(version, tmp_path):
    environment = {**os.environ, "PYTHON_JIT": "1"}
    capture = play(tmp_path, find_python(version), "split", 2, ["-F", "3001"], env=environment)
    assert_split(capture)
    found = under(samples(capture), "spin")
    assert (
        fraction(found, lambda sample: sample.frames[-1] == ("spin", str(SCENES), 0, "python"))
        > 0.05
    )
    assert "unknown-frames" not in warnings_of(capture)


@pytest.mark.long
@pytest.mark.parametrize("version", ["3.12", "3.15"])
def test_x_perf_shows_no_frame_twice(version, tmp_path):
    environment = {**os.environ, "PYTHONPERFSUPPORT": "1"}
    capture = play(tmp_path, find_python(version), "split", 1, FAST, env=environment)
    for pid in {
        event for event in re.findall(r'"pid": ?(\d+)', tacho("dump", "--json", capture).stdout)
    }:
        if os.path.exists(f"/tmp/perf-{pid}.map"):
            os.unlink(f"/tmp/perf-{pid}.map")
    assert_split(capture)
    for sample in under(samples(capture, "--frames", "all"), "spin"):
        assert not [frame for frame in sample.frames[:-1] if frame.function.startswith("py::")]
