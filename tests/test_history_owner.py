"""Whose a sample in the history is, with the sampler that does not tell and the one that does."""

import signal
import subprocess
from pathlib import Path

import pytest
from bench.rig import wait_until
from harness import PROGRAMS, info, stacks
from service import ALICE, Site


class SiteWithoutBpf(Site):
    """Its daemon may not load BPF programs, and so takes the perf sampler."""

    def spawn(self, *command, **options):
        if str(command[0]).endswith("tachod"):
            command = ("setpriv", "--bounding-set", "-bpf,-sys_admin", *command)
        return super().spawn(*command, **options)


@pytest.fixture
def site(sampler):
    if sampler == "perf" and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("at this perf_event_paranoid, a daemon that may sample may also use BPF")
    with (Site if sampler == "bpf" else SiteWithoutBpf)(system=True) as site:
        site.make_cgroup()
        assert site.start("Frequency=499").query_json("status")["sampler"] == sampler
        yield site


@pytest.mark.parametrize("letter", [b"c", b"h"], ids=["short-child", "itself"])
def test_a_user_sees_only_what_is_proved_to_be_hers(site, sampler, letter):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    program = site.work(site.build(PROGRAMS / "changes-owner.c"), uid=ALICE, **pipes)

    def order(letter):
        program.stdin.write(letter)
        assert program.stdout.readline() == b"done\n"

    # After this query the daemon knows the process as hers.
    order(b"w")
    wait_until(lambda: site.history_stacks("--focus", "open_work", uid=ALICE))
    site.daemon.send_signal(signal.SIGSTOP)
    try:
        order(letter)
        program.stdin.close()
        program.wait()
    finally:
        site.daemon.send_signal(signal.SIGCONT)

    # These samples need a new worker, and a query does not wait long for one.
    wait_until(lambda: site.history_stacks("--focus", "hidden_work").total() >= 10)
    sent = site.connect(ALICE).query(site.folder / "sent")
    assert "open_work" in str(stacks(sent)) and "hidden_work" not in str(stacks(sent))
    assert ("cannot prove whose" in str(info(sent))) == (sampler == "perf")
