# SPDX-License-Identifier: GPL-2.0-or-later
"""sysprof.service under systemd: how it starts, reloads and is confined."""

import json
import re

import pytest
from steps import PROFILER, assert_whole_shares, eventually, history_of, record, service

CONFIG = "/etc/tacho/tachod.conf"
LOOKING = ["tacho status", "tacho doctor", "tacho history", "tacho report --since -1h"]
ASKING = [
    "tacho record -o asked.tacho -- true",
    f"{PROFILER} GetStatus",
    "busctl introspect org.tacho.Profiler1 /org/tacho/Profiler1",
    "busctl call org.freedesktop.DBus / org.freedesktop.DBus"
    " StartServiceByName su org.tacho.Profiler1 0",
]


def try_as_anyone(guest, commands):
    for user in ("alice", "root"):
        guest.run("".join(f"{command} || true\n" for command in commands), user=user)


def status(guest):
    return json.loads(guest.run("tacho status --json").stdout)


def process_status(guest, pid):
    return dict(re.findall(r"(\w+):\s*(.*)", guest.run(f"cat /proc/{pid}/status").stdout))


@pytest.fixture
def configure(guest, later):
    guest.run(f"cp {CONFIG} /root/original.conf")
    later(f"cp /root/original.conf {CONFIG}; systemctl reload sysprof")
    return lambda text: guest.run(
        f"echo '{text}' >{CONFIG}; systemctl kill -s HUP --kill-whom=main sysprof"
    )


def test_runs_as_its_own_user(guest):
    fields = process_status(guest, service(guest, "MainPID"))
    assert set(fields["Uid"].split()) == {guest.run("id -u tacho").stdout.strip()}
    assert (fields["NoNewPrivs"], fields["Seccomp"]) == ("1", "2")


def test_feeds_the_watchdog(guest):
    ready_us = int(service(guest, "ActiveEnterTimestampMonotonic"))
    assert service(guest, "WatchdogUSec") not in ("0", "infinity")
    eventually(lambda: int(service(guest, "WatchdogTimestampMonotonic")) > ready_us + 1_000_000)


def test_history_uses_the_bpf_sampler(guest):
    assert status(guest)["sampler"] == "bpf"


def test_exposure_is_at_most_3_5(guest):
    verdict = guest.run("systemd-analyze security sysprof").stdout.splitlines()[-1]
    assert float(re.search(r": (\d+\.\d)", verdict)[1]) <= 3.5


def test_a_recording_starts_an_enabled_service_but_looking_does_not(guest):
    guest.run("systemctl stop sysprof")
    assert service(guest, "Result") == "success"
    try_as_anyone(guest, LOOKING)
    assert service(guest, "ActiveState") == "inactive"
    assert_whole_shares(record(guest, "-- shares 500", user="alice"))
    assert service(guest, "ActiveState") == "active"


def test_a_disabled_service_stays_off_whatever_a_user_runs(guest, later):
    later("systemctl enable --now sysprof")
    guest.run("systemctl disable --now sysprof")
    started = service(guest, "ExecMainStartTimestampMonotonic")
    try_as_anyone(guest, LOOKING + ASKING)
    refusal = guest.run("tacho record --daemon -- true", user="alice", status=1).stderr
    assert "not running" in refusal and "systemctl enable --now sysprof" in refusal
    assert service(guest, "ActiveState") == "inactive"
    assert service(guest, "ExecMainStartTimestampMonotonic") == started


def test_sighup_reloads_and_a_bad_line_keeps_the_old_settings(guest, configure):
    pid = service(guest, "MainPID")
    assert status(guest)["frequency"] == 19
    configure("[History]\nFrequency=23")
    eventually(lambda: status(guest)["frequency"] == 23)
    configure("[History]\nFrequency=29\nMaxAge=soon")
    eventually(lambda: "tachod.conf:3" in guest.run("journalctl -b -u sysprof").stdout)
    assert status(guest)["frequency"] == 23
    assert service(guest, "MainPID") == pid


def find_workers_at_rest(guest):
    """Their pids once all of them sleep, so that none is starting or reading a file."""
    lines = guest.run("ps -C tacho-worker -o pid=,state=").stdout.splitlines()
    alive = {pid: state for pid, state in map(str.split, lines) if state != "Z"}
    return list(alive) if set(alive.values()) == {"S"} else None


def test_workers_are_confined(guest, background, later):
    for user in ("alice", "root"):
        guest.run(f"cp /job/bin/shares confined-{user}", user=user)
        pid = background(f"./confined-{user} 600000", user=user)
        history_of(guest, f"confined-{user}")
        guest.run(f"kill {pid}")

    # A daemon that is stopped starts no worker, ends none, and hands them no file.
    daemon = service(guest, "MainPID")
    later(f"kill -CONT {daemon}")
    guest.run(f"kill -STOP {daemon}")
    filters = int(process_status(guest, daemon)["Seccomp_filters"])
    workers = eventually(lambda: find_workers_at_rest(guest))
    assert len(workers) >= 2, "root and alice have a worker each"
    for pid in workers:
        fields = process_status(guest, pid)
        assert {int(fields[f"Cap{kind}"], 16) for kind in ("Inh", "Prm", "Eff", "Amb")} == {0}
        assert fields["NoNewPrivs"] == "1"
        assert int(fields["Seccomp_filters"]) > filters
        assert re.search(
            r"Max (address space|data size) +\d", guest.run(f"cat /proc/{pid}/limits").stdout
        )
        held = guest.run(f"ls -l /proc/{pid}/fd").stdout
        assert not re.search("perf_event|bpf|/var/lib/tacho", held)
        # The files of a process that cannot be traced belong to root.
        assert guest.run(f"stat -c %U /proc/{pid}/mem").stdout == "root\n"
