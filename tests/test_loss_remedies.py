"""Lost samples and records: each test follows the remedy, and sees the warning go.

The command stops whoever reads the rings while it works, so that they overflow at will."""

import re

import pytest
from advice import while_stopped
from harness import build, need, need_sampler, record, run, warnings_of
from service import Site

FORKS = "for i in $(seq {}); do /bin/true; done"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("losses") / "named", "named.c")


def losses(found):
    return " ".join(text for text in found.values() if " lost " in text)


def test_a_lower_rate(tmp_path, program):
    def attempt(rate):
        flags = ["--no-inline", "-F", rate]
        command = while_stopped(f"{program} 300")
        return losses(warnings_of(record(tmp_path, *command, flags=flags, sampler="perf")))

    assert attempt(999).endswith("lower the rate with -F")
    assert not attempt(29)


def test_a_stack_that_a_full_ring_cuts(tmp_path):
    """That makes about 200 or 4 samples of 100 KiB, and a ring takes about 40 or 20."""
    need_sampler("bpf")
    hard = build(tmp_path / "hard", "hard-stacks.c")
    command = while_stopped("; ".join(5 * [f"{hard} deep 100"]))

    def attempt(rate):
        capture = record(tmp_path, *command, flags=["--no-inline", "-F", rate])
        return warnings_of(capture, "--focus", "^work$").get("truncated", "")

    assert re.search("nearly full ring.*lower the rate with -F$", attempt(999))
    assert "ring" not in attempt(19)


def test_fewer_processes(tmp_path):
    def attempt(count):
        command = while_stopped(FORKS.format(count))
        return losses(warnings_of(record(tmp_path, *command, flags=["--no-inline", "-F", 9])))

    assert attempt(1500).endswith("profile fewer processes at once")
    assert not attempt(15)


def test_perfs_rate_and_rings(tmp_path, program):
    need("perf")

    def attempt(*options):
        flags = ["-q", "-N", "--no-bpf-event", "--call-graph", "dwarf", *options]
        run("perf", "record", *flags, "-o", tmp_path / "data", *while_stopped(f"{program} 200"))
        return losses(warnings_of(tmp_path / "data"))

    assert re.search("'perf record -F'.* with -m", attempt("-F", 999))
    assert not attempt("-F", 49)
    assert not attempt("-F", 999, "-m", "4M")


def test_the_frequency_of_the_history(program):
    def attempt(rate):
        with Site() as site:
            site.make_cgroup()
            site.start(f"Frequency={rate}")
            assert site.work(*while_stopped(f"{program} 1500", site.daemon.pid)).wait() == 0
            warnings = site.query_json("report", "--history")["warnings"]
        return losses({warning["key"]: warning["text"] for warning in warnings})

    assert attempt(1000).endswith("lower Frequency= in tachod.conf")
    assert not attempt(3)
