# SPDX-License-Identifier: GPL-2.0-or-later
"""Warnings that take a sysctl to provoke: each test follows the remedy, and sees the warning go."""

import json
import re

import pytest
from advice import texts
from steps import RECORD

ALONE = "DBUS_SYSTEM_BUS_ADDRESS=unix:path=/nonexistent"


@pytest.fixture
def sysctl(guest, later):
    """Takes the name of a setting below kernel/, restores it later, and gives its path."""

    def save(name):
        path = f"/proc/sys/kernel/{name}"
        later(f"echo {int(guest.run(f'cat {path}').stdout)} >{path}")
        return path

    return save


def said(guest, user="root"):
    return texts(json.loads(guest.run("tacho report --json", user=user).stdout))


@pytest.mark.parametrize("name", ["bpf", "perf"])
def test_a_rate_that_the_kernel_throttles(guest, sysctl, name):
    """The limit falls during the recording, as it does when interrupts take too long."""
    limit = sysctl("perf_event_max_sample_rate")

    def attempt(rate):
        guest.run(
            f"""echo 100000 >{limit}
            tacho record --sampler {name} -F {rate} -- sh -ec 'echo 300 >{limit}; shares 1000'"""
        )
        return said(guest)

    assert re.search("paused sampling.*lower the rate with -F", attempt(4000))
    # That limit allows two samples a tick, and a starved guest's ticks can be tens of ms apart.
    assert "paused sampling" not in attempt(5)


@pytest.mark.arch("amd64")
def test_a_process_whose_memory_yama_closes(guest, sysctl, background, program):
    """The loader maps the deleted copy, so that only the process's memory and root can reach it."""
    guest.run(f"echo 2 >{sysctl('perf_event_paranoid')}; echo 1 >{sysctl('yama/ptrace_scope')}")
    guest.run("cp /job/bin/shares deleted", user="alice")
    deleted = background("/lib64/ld-linux-x86-64.so.2 ./deleted 600000", user="alice")
    script = f"until grep -q /deleted /proc/{deleted}/maps; do sleep 0.1; done; rm deleted"
    guest.run(script, user="alice")
    generating = background(program("generated.c") + " closes", user="alice")

    def attempt(pid, user):
        guest.run(f"{ALONE} {RECORD} -p {pid} -d 3s", user=user)
        return said(guest, user)

    assert re.search("in deleted.*record with sudo.*deleted ones", attempt(deleted, "alice"))
    assert "in deleted" not in attempt(deleted, "root")
    assert "record with sudo where kernel.yama.ptrace_scope" in attempt(generating, "alice")
    assert "could not be read" not in attempt(generating, "root")
