"""Input that tacho does not read, or not all of, is refused or warned of with the way out."""


import known
import pytest
from harness import need, record, run, stacks, tacho, warnings_of
from perf_data import PerfData
from readers import export

NAMES = {
    "speedscope": "a speedscope profile",
    "firefox": "a Firefox profile",
    "syscap": "a Sysprof capture",
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    return known.service(tmp_path_factory.mktemp("input"))


def refusal(path):
    return tacho("report", path, status=1).stderr


@pytest.mark.parametrize("name", NAMES)
def test_an_export_is_named(service, name):
    said = refusal(export(service, name))
    assert f"is {NAMES[name]}, which" in said and "the capture that it was exported from" in said


def test_a_profile_of_node(tmp_path):
    need("node")
    run("node", "--cpu-prof", "--cpu-prof-name=v8", "-e", "0", cwd=tmp_path)
    assert "a CPU profile of V8" in refusal(tmp_path / "v8")


def test_a_capture_joined_to_itself_counts_once(service, tmp_path, busy):
    other = record(tmp_path, busy, 20)
    first, second = service.read_bytes(), other.read_bytes()
    (tmp_path / "twice").write_bytes(first + first)
    assert stacks(tmp_path / "twice") == stacks(service)
    assert warnings_of(tmp_path / "twice") == warnings_of(service)
    (tmp_path / "mixed").write_bytes(second + first + second[: len(second) // 2] + second)
    assert stacks(tmp_path / "mixed") == stacks(service) + stacks(other)


def test_a_cut_perf_data(tmp_path):
    data = PerfData()
    whole = data.file(*(data.sample(time, [0x1000]) for time in range(1, 100)))
    (tmp_path / "data").write_bytes(whole[: len(whole) // 2])
    assert warnings_of(tmp_path / "data")["cut"].endswith("if it is a copy, copy it again")
    (tmp_path / "data").write_bytes(whole)
    assert "cut" not in warnings_of(tmp_path / "data")


def test_a_damaged_copy(service, tmp_path):
    data = bytearray(service.read_bytes())
    data[len(data) // 2] ^= 0xFF
    (tmp_path / "copy").write_bytes(data)
    assert warnings_of(tmp_path / "copy")["damaged"].endswith("if it is a copy, copy it again")
    assert "damaged" not in warnings_of(service)


@pytest.mark.parametrize("flags", ["-g", "--call-graph dwarf,16384", "-g --call-graph=fp"])
def test_the_options_of_perf_give_whole_stacks(tmp_path, busy, flags):
    counts = stacks(record(tmp_path, busy, 20, flags=[*flags.split(), "--no-inline"]))
    assert any(stack[-3:] == ("main", "serve", "handle") and "_start" in stack for stack in counts)


def test_a_call_graph_that_perf_does_not_have():
    assert "dwarf, fp or lbr" in tacho("record", "--call-graph", "deep", "true", status=2).stderr
