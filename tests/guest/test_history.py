# SPDX-License-Identifier: GPL-2.0-or-later
"""The service's history of the whole machine."""

from harness import share
from steps import assert_whole_shares, eventually, history_of, now, service, stacks, work_as


def test_unit_that_has_ended_and_was_deleted(guest):
    work_as(guest, "nightly", prefix="systemd-run -q --wait --same-dir -u backup")
    assert_whole_shares(history_of(guest, "nightly", "--since -10min --unit backup"))
    assert "sixty" in guest.run("tacho report --since -10min --unit backup").stdout
    assert "backup.service" in guest.run("tacho history --since -10min --comm nightly").stdout


def test_kernel_frames_are_named(guest):
    guest.run("cp /job/bin/in-kernel zero-reader; ./zero-reader /dev/zero 1500")
    counts = history_of(guest, "zero-reader")
    assert share(counts, lambda stack: "vfs_read_[k]" in stack and "main" in stack) >= 0.5


def test_cpu_is_sampled_again_after_hotplug(guest, background):
    """The program mostly starts before the CPU has events again, so its exec is missed."""
    guest.run("chcpu -d 1; chcpu -e 1; cp /job/bin/shares replugged")
    # Linux 6.1 gives the CPU back to the cgroups only a moment later.
    guest.run("until taskset -c 1 true; do sleep 0.1; done")
    background("taskset -c 1 ./replugged 600000")
    assert_whole_shares(history_of(guest, "replugged", "--since -10min --cpu 1", at_least=25))


def test_survives_a_restart(guest):
    work_as(guest, "before-restart")
    guest.run("systemctl restart sysprof")
    work_as(guest, "after-restart")
    assert_whole_shares(history_of(guest, "before-restart"))
    assert_whole_shares(history_of(guest, "after-restart"))


def test_survives_a_kill(guest):
    work_as(guest, "before-kill")
    guest.run("sleep 5")
    pid = service(guest, "MainPID")
    guest.run(f"kill -KILL {pid}")
    eventually(lambda: service(guest, "MainPID") not in (pid, "0"))
    assert_whole_shares(history_of(guest, "before-kill"))


def test_survives_a_reboot(guest):
    start = now(guest)
    work_as(guest, "before-reboot")
    guest.reboot()
    eventually(lambda: service(guest, "ActiveState") == "active")
    middle = now(guest)
    work_as(guest, "after-reboot")
    assert_whole_shares(history_of(guest, "after-reboot", f"--since @{middle}"))
    assert_whole_shares(history_of(guest, "before-reboot", f"--since @{start} --until @{middle}"))


def test_follows_a_clock_step(guest, later):
    start = now(guest)
    work_as(guest, "before-step")
    guest.run("date -s '+3 hours'")
    later("date -s '-3 hours'")
    work_as(guest, "after-step")
    step = start + 3600
    assert_whole_shares(history_of(guest, "after-step", f"--since @{step}"))
    assert_whole_shares(history_of(guest, "before-step", f"--since @{start} --until @{step}"))
    assert "before-step" not in {stack[0] for stack in stacks(guest, f"--since @{step}")}
    before = stacks(guest, f"--since @{start} --until @{step}")
    assert "after-step" not in {stack[0] for stack in before}
