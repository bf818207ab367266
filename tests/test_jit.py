"""Generated code, from perf maps and jitdumps of real runtimes and of a tiny one."""

import os
import re
import shutil

import pytest
from harness import (
    PROGRAMS,
    build,
    calls,
    events,
    in_container,
    info,
    is_whole,
    need,
    need_root,
    real_frames,
    record,
    record_runtime,
    run,
    share,
    stacks,
    warnings_of,
)


@pytest.fixture(scope="module")
def tiny_jit(tmp_path_factory):
    return build(tmp_path_factory.mktemp("jit") / "tiny-jit", "tiny-jit.c")


def generated_callers(capture):
    """The generated function of each sample in the callback, in time order."""
    frames = (event["stack"] for event in events(capture) if event["type"] == "sample")
    return [frame["function"] for stack in frames for frame in stack if frame["jit"]]


def has_frame(stack, pattern):
    return any(re.search(pattern, frame) for frame in real_frames(stack))


def assert_first_then_second(capture):
    counts = stacks(capture)
    for name in ("first_[j]", "second_[j]"):
        chain = ("main", "generate_and_run", name, "callback")
        assert share(counts, lambda stack: is_whole(stack) and calls(stack, *chain)) > 0.2
    names = [name for name in generated_callers(capture) if name != "[unknown]"]
    assert names == sorted(names) and set(names) == {"first", "second"}


def test_a_jitdump_names_code_as_of_the_sample(tmp_path, tiny_jit):
    capture = record_runtime(tmp_path, tiny_jit, "dump")
    assert_first_then_second(capture)
    assert "[unknown]" not in generated_callers(capture)


def test_a_perf_map_never_gives_the_name_of_another_time(tmp_path, tiny_jit):
    capture = record_runtime(tmp_path, tiny_jit, "map")
    names = generated_callers(capture)
    assert "first" not in names[len(names) * 6 // 10 :]
    assert "second" not in names[: len(names) * 4 // 10]
    reasons = {entry["reason"] for entry in info(capture)["unknown"] if entry["file"] == "[jit]"}
    assert reasons == ({"jit-ambiguous"} if "[unknown]" in names else set())


def test_garbled_files_cost_only_their_own_names(tmp_path, tiny_jit):
    capture = record_runtime(tmp_path, tiny_jit, "garbled")
    for name in ("first_[j]", "[unknown]_[j]"):
        assert (
            share(stacks(capture), lambda s: calls(s, "generate_and_run", name, "callback")) > 0.3
        )


@pytest.mark.parametrize("mode, is_read", [("600", False), ("644", True)])
def test_a_perf_map_of_roots_counts_if_the_user_may_read_it(tmp_path, tiny_jit, mode, is_read):
    need_root("to act as another user")
    tmp_path.chmod(0o755)
    shutil.copy(tiny_jit, tmp_path)
    script = f"""map=/tmp/perf-$$.map; echo 7fff00000000 ffffffff planted > $map
        chmod {mode} $map; touch -d +1min $map
        exec setarch -R setpriv --reuid=65534 --regid=65534 --clear-groups ./tiny-jit none"""
    names = generated_callers(record_runtime(tmp_path, "sh", "-c", script))
    assert names and ("planted" in names) == is_read


def test_a_jitdump_in_a_container(tmp_path, tiny_jit):
    shutil.copy(tiny_jit, tmp_path)
    assert_first_then_second(record_runtime(tmp_path, *in_container("./tiny-jit", "dump")))


@pytest.mark.parametrize("way", ["--perf-prof", "container"])
def test_node_with_the_perf_sampler(tmp_path, way):
    need("node")
    script = (PROGRAMS / "busy.js").read_text()
    command = ["node", "--perf-basic-prof" if way == "container" else way, "-e", script]
    counts = stacks(
        record_runtime(
            tmp_path, *(in_container(*command) if way == "container" else command), sampler="perf"
        )
    )
    hot = {stack: n for stack, n in counts.items() if has_frame(stack, r"(crunch|drive).*_\[j\]$")}
    assert sum(hot.values()) > 200
    assert share(hot, lambda stack: is_whole(stack) and has_frame(stack, "^node::Start$")) > 0.98


def test_node_reuses_addresses_before_it_writes_its_jitdump(tmp_path):
    need("node")
    capture = record_runtime(
        tmp_path, "node", "--perf-prof", "--expose-gc", PROGRAMS / "churn.js", sampler="perf"
    )
    found = [re.search(r"phase_(\d+)", name) for name in generated_callers(capture)]
    phases = [int(match[1]) for match in found if match]
    assert len(phases) > 20 and phases == sorted(phases)
    frames = [frame for event in events(capture) for frame in event.get("stack", [])]
    assert any(frame["jit"] and frame["line"] for frame in frames)


@pytest.fixture
def python312():
    path = os.environ.get("TACHO_PYTHON312") or shutil.which("python3.12")
    if path is None or run(path, "--version", status=None).returncode != 0:  # as pyenv's shims can
        pytest.skip("Python 3.12 is neither in TACHO_PYTHON312 nor on PATH")
    return path


def test_python_with_the_perf_sampler(tmp_path, python312):
    counts = stacks(
        record_runtime(tmp_path, python312, "-X", "perf", PROGRAMS / "busy.py", sampler="perf")
    )
    hot = {stack: n for stack, n in counts.items() if has_frame(stack, "^py::crunch:")}
    assert sum(hot.values()) > 150
    assert share(hot, lambda s: is_whole(s) and has_frame(s, "^py::drive:")) > 0.98
    assert share(hot, lambda stack: not real_frames(stack)[-1].endswith("_[j]")) > 0.98


def test_python_with_the_perf_sampler_and_without_its_flag(tmp_path, python312):
    script = PROGRAMS / "busy.py"
    said = warnings_of(record(tmp_path, python312, script, sampler="perf"))["jit-python"]
    switch = re.search(r"with (-X \w+)", said)[1].split()
    assert "jit-python" not in warnings_of(
        record_runtime(tmp_path, python312, *switch, script, sampler="perf")
    )
