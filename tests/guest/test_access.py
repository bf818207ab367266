# SPDX-License-Identifier: GPL-2.0-or-later
"""Who may see what, on a stock Debian where the kernel lets only root sample."""

import json
import re

import machine
import pytest
from harness import parse_folded
from steps import (
    BUSCTL,
    PROFILER,
    RECORD,
    assert_whole_shares,
    eventually,
    history_of,
    only,
    record,
    stacks,
    work_as,
)

# In hexadecimal or decimal.
KERNEL_ADDRESS = {
    "amd64": r"ffffffff[89a-f][0-9a-f]{7}|184467440[67]\d{10}",
    "arm64": r"\b(0x)?ffff[89a-f][0-9a-f]{11}\b|\b18446[67]\d{14}\b",
}


def assert_refused(guest, command, user="alice"):
    result = guest.run(command, user=user, status=1)
    assert "administrator" in result.stderr
    assert result.stdout == ""


def test_user_records_a_command_without_sudo(guest):
    assert guest.run("sysctl -n kernel.perf_event_paranoid").stdout == "3\n"
    assert_whole_shares(record(guest, "-- shares 500", user="alice"))
    assert guest.run("stat -c '%U %a' ~alice/capture.tacho").stdout == "alice 600\n"


def test_user_records_her_pid_without_kernel_addresses(guest, background):
    pid = background("in-kernel /dev/null 600000", user="alice")
    counts = record(guest, f"-p {pid} -d 2s", user="alice")
    assert any("main" in stack for stack in counts), counts
    dump = guest.run("tacho dump --json", user="alice").stdout
    assert not re.search(KERNEL_ADDRESS[machine.ARCH], dump)


def test_user_is_refused_another_users_process(guest, background):
    pid = background("sleep 600", user="bob")
    assert_refused(guest, f"{RECORD} -d 1s -p {pid}")
    call = f"{PROFILER} Profile 'a{{sv}}' 2 pids au 1 {pid} duration-ms u 100"
    assert "Access denied" in guest.run(call, user="alice", status=1).stderr


@pytest.mark.parametrize("target", ["-a", "--unit dbus", "--cgroup /system.slice"])
def test_user_is_refused_a_wider_target(guest, target):
    assert_refused(guest, f"{RECORD} -d 1s {target}")


def test_user_does_not_see_into_a_setuid_program(guest, background):
    guest.run("install -m 4755 -o bob /job/bin/shares /job/bin/setuid-shares")
    pid = background("setuid-shares 600000", user="alice")
    eventually(lambda: guest.run(f"stat -c %U /proc/{pid}/maps").stdout != "alice\n")
    assert_refused(guest, f"{RECORD} -d 1s -p {pid}")
    counts = record(guest, "-- sh -c 'shares 500; setuid-shares 500'", user="alice")
    assert_whole_shares(only(counts, "shares"))
    assert not [stack for stack in only(counts, "setuid-shares") if "main" in stack]


@pytest.mark.parametrize("user", ["root", "alice"])
def test_busctl_profile(guest, background, user):
    pid = background("shares 600000", user="alice")
    options = f"3 pids au 1 {pid} frequency u 199 duration-ms u 1000"
    reply = guest.run(f"{PROFILER} Profile 'a{{sv}}' {options}", user=user).stdout
    assert_whole_shares(parse_folded(json.loads(reply)["data"][0]))


def test_recording_belongs_to_its_user(guest, background):
    pid = background("sleep 600", user="alice")
    reply = guest.run(f"{PROFILER} StartRecording 'a{{sv}}' 1 pids au 1 {pid}", user="alice")
    path = json.loads(reply.stdout)["data"][0]
    assert path in guest.run(f"{PROFILER} ListRecordings", user="alice").stdout
    assert path not in guest.run(f"{PROFILER} ListRecordings", user="bob").stdout
    for method in ("Stop", "Discard"):
        guest.run(f"{BUSCTL} {path} org.tacho.Recording1 {method}", user="bob", status=1)
        guest.run(f"{BUSCTL} {path} org.tacho.Recording1 {method}", user="alice")


def test_history_shows_a_user_only_her_own(guest):
    work_as(guest, "bobs", user="bob")
    work_as(guest, "alices", user="alice")
    assert_whole_shares(history_of(guest, "alices", user="alice"))
    assert_whole_shares(history_of(guest, "bobs"))
    everything = guest.run("tacho dump --since -1h", user="alice").stdout
    assert "alices" in everything and "bobs" not in everything
    assert not {"tachod", "systemd"} & {s[0] for s in stacks(guest, "--since -1h", user="alice")}
    assert "Permission denied" in guest.run("ls /var/lib/tacho/", user="alice", status=2).stderr


def test_polkit_rule_opens_the_machine_to_a_user(guest, background, later):
    rule = "/etc/polkit-1/rules.d/tacho.rules"
    guest.run(
        f"""echo 'polkit.addRule((function (action, subject) {{
          if (action.id.indexOf("org.tacho.") == 0 && subject.user == "bob")
            return polkit.Result.YES;
        }}));' >{rule}; systemctl restart polkit"""
    )
    later(f"rm {rule}; systemctl restart polkit")
    background("shares 600000", user="alice")
    assert_whole_shares(only(record(guest, "-a -d 1s", user="bob"), "shares"))
    assert_refused(guest, f"{RECORD} -d 1s -a")


def test_doctor_says_that_the_daemon_helps(guest):
    text = guest.run("tacho doctor", user="alice").stdout
    assert "perf_event_paranoid" in text and "tachod" in text


def test_without_the_daemon_a_user_is_told_the_remedy(guest, later):
    guest.run("systemctl mask --runtime --now sysprof")
    later("systemctl unmask --runtime sysprof")
    doctor = guest.run("tacho doctor", user="alice", status=None).stdout
    refusal = guest.run(f"{RECORD} -- true", user="alice", status=1).stderr
    for text in (doctor, refusal):
        assert "perf_event_paranoid" in text and "sysprof" in text
