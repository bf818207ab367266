"""A perf.data without build IDs takes no names from a file that contradicts it."""

import os
import shutil

import pytest
from harness import build, stacks, tacho
from test_perf_record import perf_record, perf_works  # noqa: F401

LONG_AGO = (10**9, 10**9)


@pytest.fixture
def recorded(tmp_path):
    """The program, its recording, and its place below TMP_PATH/fs."""
    program = build(tmp_path / "shares", "shares.c", "-fno-omit-frame-pointer")
    place = tmp_path / "fs" / program.relative_to("/")
    place.parent.mkdir(parents=True)
    return program, perf_record(tmp_path / "data", ["-g", "-z"], program, 100), place


def functions(data):
    return {name for stack in stacks(data, "--symfs", data.parent / "fs") for name in stack}


def test_the_file_that_ran_comes_before_another_build(recorded):
    _, data, place = recorded
    build(place, "shares.c", "-fno-omit-frame-pointer", "-Dsixty=never_ran")
    os.utime(place, LONG_AGO)
    assert "sixty" in functions(data)


@pytest.mark.parametrize("difference", ["newer", "larger"])
def test_another_build_gives_no_names(difference, recorded):
    program, data, place = recorded
    program.unlink()
    flags = ["-falign-functions=4096"] if difference == "larger" else []
    build(place, "shares.c", "-fno-omit-frame-pointer", "-Dsixty=never_ran", *flags)
    if difference == "larger":
        os.utime(place, LONG_AGO)
    assert not functions(data) & {"never_ran", "sixty", "thirty", "ten", "main"}
    result = tacho("export", data, "--format", "folded", "--symfs", data.parent / "fs")
    assert "were not used" in result.stderr


def test_a_copy_that_keeps_its_time_is_used(recorded):
    program, data, place = recorded
    shutil.copy2(program, place)
    program.unlink()
    assert "sixty" in functions(data)


@pytest.mark.parametrize("is_the_same", [True, False])
def test_a_program_right_in_the_folder(is_the_same, recorded):
    program, data, _ = recorded
    place = program.rename(data.parent / "fs" / program.name)
    if not is_the_same:
        build(place, "shares.c", "-fno-omit-frame-pointer")
    assert ("sixty" in functions(data)) == is_the_same
