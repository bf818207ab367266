"""Too few samples, or none: each test follows the remedy, and sees the warning go."""

import os
import re

import known
import pytest
from advice import QUICK, perf_record
from harness import record, tacho, warnings_of

SCARCE = {"few-samples", "no-samples"}


@pytest.fixture
def capture(tmp_path):
    return known.write(tmp_path / "c", known.samples(0, known.SERVER, ("main",), 2000))


@pytest.mark.long
def test_a_recording_with_no_sample(tmp_path, busy):
    """On one CPU, the perf sampler's first sample comes after a whole period of CPU time."""

    def attempt(rate, milliseconds):
        command = ["taskset", "-c", min(os.sched_getaffinity(0)), busy, milliseconds]
        return warnings_of(record(tmp_path, *command, flags=[*QUICK, "-F", rate], sampler="perf"))

    said = attempt(1, 50)["no-samples"]
    assert said.endswith("to be taken; record for longer, or raise the rate with -F")
    assert "no-samples" not in attempt(1, 1500)
    assert "no-samples" not in attempt(999, 50)


@pytest.mark.long
def test_a_longer_recording(tmp_path, busy):
    """Without the filter, a busy machine would make the warning speak of waiting instead."""

    def attempt(milliseconds):
        capture = record(tmp_path, busy, milliseconds, flags=[*QUICK, "-F", 199])
        return warnings_of(capture, "--comm", "busy")

    assert "record for longer" in attempt(100)["few-samples"]
    assert not SCARCE & set(attempt(1000))


@pytest.mark.long
def test_a_longer_perf_data_and_its_folded_stacks(tmp_path, busy):
    def attempt(milliseconds):
        data = perf_record(tmp_path / "data", "-N", "-F", 199, busy, milliseconds)
        (tmp_path / "folded").write_text(tacho("export", "--format", "folded", data).stdout)
        return [warnings_of(path).get("few-samples") for path in (data, tmp_path / "folded")]

    of_data, of_folded = attempt(100)
    assert "record for longer" in of_data and of_folded.endswith("fold a longer recording")
    assert attempt(1000) == [None, None]


def test_a_longer_time_range(capture):
    assert (
        "take a longer time range" in warnings_of(capture, "--until", "start+20ms")["few-samples"]
    )
    assert not SCARCE & set(warnings_of(capture, "--until", "start+1s"))


def test_a_time_that_the_input_does_not_cover(capture):
    said = warnings_of(capture, "--since", "2001-01-01", "--until", "2001-01-02")["no-samples"]
    start = re.search(r"the input covers (\S+ [\d:]+)", said)[1]
    assert not SCARCE & set(warnings_of(capture, "--since", start))


@pytest.mark.long
def test_a_wall_time_for_an_input_that_has_none(tmp_path, busy):
    data = perf_record(tmp_path / "data", "-N", "-F", 99, busy, 2500)
    said = warnings_of(data, "--since", "2001-01-01")["no-samples"]
    since = re.search(r"count from its start, as in (\S+)", said)[1]
    assert "no-samples" not in warnings_of(data, "--since", since)


@pytest.mark.parametrize(
    "way, option, pattern", [("process", "--comm", "server"), ("unit", "--unit", r"\w+\.service")]
)
def test_a_filter_that_nothing_passes(capture, way, option, pattern):
    assert f"--by {way}'" in warnings_of(capture, option, "absent")["no-samples"]
    shown = re.search(pattern, tacho("report", "--by", way, capture).stdout)[0]
    assert not SCARCE & set(warnings_of(capture, option, shown))
