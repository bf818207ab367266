# SPDX-License-Identifier: GPL-2.0-or-later
"""Waits on older kernels, which need a kprobe, and the states that need a cgroup's limits."""

from harness import calls
from steps import eventually, history_of, record, stacks
from waiting import by_state, main_cause, within

STUCK = """python3 -S -c 'import time
def stuck(): open("stuck", "w"); time.sleep(600)
def handle(): stuck()
handle()'"""


def test_a_user_gets_each_state_and_the_holder_through_the_service(guest):
    counts = record(guest, "--wall -- sh -c 'waits states; waits convoy'", user="alice")
    expected = {"nap": "sleep", "await_events": "poll", "wait4": "child"}
    expected |= {f"meet_{s}": s for s in ("pipe", "network", "lock", "stopped", "other")}
    assert {function: main_cause(counts, function) for function in expected} == expected
    assert "cache_rebuild" in guest.run("tacho report --wakers cache_get", user="alice").stdout


def test_a_quota_of_cpu_time_and_a_slow_disk(guest, later):
    later("rm -f /var/tmp/flushed")
    limits = "-p CPUQuota=15% -p 'IOWriteBandwidthMax=/dev/nvme0n1 2M'"
    work = "sh -c 'waits flush /var/tmp/flushed; waits mix 300000 1'"
    counts = record(guest, f"--wall -- systemd-run -q --scope {limits} {work}")
    assert main_cause(counts, "meet_disk") == "disk"
    assert by_state(within(counts, "compute")).most_common(1)[0][0] == "throttled"


def test_the_history_has_a_python_that_hung_before_it_began(guest, background, later):
    background(STUCK, user="alice")
    eventually(lambda: guest.run("rm stuck", user="alice", status=None).returncode == 0)
    later("sed -i 's/^Waits=yes/#Waits=no/' /etc/tacho/tachod.conf; systemctl reload sysprof")
    guest.run("sed -i 's/^#Waits=no/Waits=yes/' /etc/tacho/tachod.conf; systemctl reload sysprof")
    filters = "--since -5min --state sleep --frames language"

    def has_functions():
        counts = history_of(guest, "python3", filters, user="alice")
        return any(calls(stack, "handle", "stuck") for stack in counts)

    eventually(has_functions)
    of_systemd = "--history --since -5min --time wait --comm systemd"
    eventually(lambda: by_state(stacks(guest, of_systemd))["poll"] > 0)
