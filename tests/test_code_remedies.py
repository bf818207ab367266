"""Assembly and generated code: each test follows the remedy, and sees the warning go."""

import re
from pathlib import Path

import pytest
from advice import AS_NOBODY, QUICK, perf_record, said_of, while_stopped
from harness import (
    JAVA_FLAGS,
    PROGRAMS,
    build,
    events,
    need,
    record_runtime,
    run,
    share,
    stacks,
    tacho,
)

pytestmark = pytest.mark.long


def remove_maps(data):
    for pid in {event["pid"] for event in events(data) if event["type"] == "sample"}:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def compile_java(folder, name):
    need("javac")
    run("javac", "-J-XX:TieredStopAtLevel=1", "-d", folder, PROGRAMS / f"{name}.java")


@pytest.mark.parametrize(
    "arguments, remedy, change",
    [
        ([], "if it is assembly, give it .cfi directives", "-DCFI"),
        (
            ["generated"],
            "have the runtime that generated it keep frame pointers",
            "-DFRAME_POINTER",
        ),
    ],
)
def test_a_frame_that_nothing_describes(tmp_path, arguments, remedy, change):
    def attempt(*flags):
        program = build(tmp_path / "hidden-frame", "hidden-frame.c", *flags)
        return said_of(record_runtime(tmp_path, program, *arguments, flags=QUICK))

    assert remedy in attempt()
    assert "neither unwind tables" not in attempt(change)
    assert share(stacks(tmp_path / "capture.tacho"), lambda stack: "main" in stack) > 0.9


def test_a_perf_map_with_two_names_for_one_address(tmp_path):
    """The recorder is stopped, so the map has both names when it is first read."""
    program = build(tmp_path / "tiny-jit", "tiny-jit.c")

    def attempt(way):
        capture = record_runtime(tmp_path, *while_stopped(f"{program} {way}"), flags=["-F", 99])
        return " ".join(tacho("info", capture).stdout.split())

    assert "use the runtime's jitdump" in attempt("map")
    assert "jit-ambiguous" not in attempt("dump")
    assert {"first_[j]", "second_[j]"} <= set().union(*stacks(tmp_path / "capture.tacho"))


def test_generated_code_in_a_perf_data(tmp_path):
    program = build(tmp_path / "generated", "generated.c")
    data = perf_record(tmp_path / "data", "-N", "-F", 199, "--call-graph", "dwarf", program)
    said = said_of(data)
    remove_maps(data)
    assert "use 'tacho record', which reads the code" in said
    assert "could not be read" not in said_of(record_runtime(tmp_path, program, flags=QUICK))


def test_generated_code_whose_process_has_ended(tmp_path):
    program = build(tmp_path / "generated", "generated.c")
    flags = [*QUICK, "-F", 199]
    said = said_of(record_runtime(tmp_path, *while_stopped(program), flags=flags))
    assert re.search("truncated.*process.* (still runs|running)", said)
    assert "could not be read" not in said_of(record_runtime(tmp_path, program, flags=flags))


def test_a_jvm_that_is_not_dumpable(open_folder):
    compile_java(open_folder, "Busy")
    shim = build(open_folder / "undumpable.so", "undumpable.c", "-shared", "-fPIC")

    def attempt(*words):
        capture = record_runtime(open_folder, *AS_NOBODY, "env", *words, "Busy", flags=QUICK)
        return said_of(capture), share(stacks(capture), lambda stack: "Busy." in stack[-1])

    said, _ = attempt(f"LD_PRELOAD={shim}", "java")
    assert "Java methods have no names" in said and " ".join(JAVA_FLAGS) in said
    said, named = attempt(f"LD_PRELOAD={shim}", "java", *JAVA_FLAGS)
    assert re.search("written after its samples.*a dumpable JVM", said) and named > 0.2
    said, named = attempt("java", *JAVA_FLAGS)
    assert not re.search("have no names|written after", said) and named > 0.2


def test_javas_map_beside_a_perf_data(tmp_path):
    compile_java(tmp_path, "Busy")
    command = ["java", *JAVA_FLAGS, "Busy"]
    data = perf_record(tmp_path / "data", "-N", "-F", 199, "-g", *command, cwd=tmp_path)
    said = said_of(data)
    remove_maps(data)
    assert re.search("written after its samples.*'tacho record' needs no map", said)
    said = said_of(record_runtime(tmp_path, *command, flags=QUICK))
    assert not re.search("have no names|written after", said)
