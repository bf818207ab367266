# SPDX-License-Identifier: GPL-2.0-or-later
"""What a unit's name means, under a real systemd."""

import json

import pytest
from steps import (
    PROFILER,
    RECORD,
    assert_whole_shares,
    eventually,
    history_of,
    only,
    record,
    stacks,
)


def units(guest, source="capture.tacho"):
    report = json.loads(guest.run(f"tacho report --json -n 0 --by unit {source}").stdout)
    return {row["name"] for row in report["groups"]}


def comms(counts):
    return {stack[0] for stack in counts}


@pytest.fixture
def install(guest, later):
    """Installs a unit that runs `shares` under the name COMM, for the system or for all users."""

    def write(unit, comm, manager="system"):
        path = f"/etc/systemd/{manager}/{unit}.service"
        guest.run(
            f"""ln -sf /job/bin/shares /usr/local/bin/{comm}
            printf '[Service]\\nType=exec\\nExecStart=/usr/local/bin/{comm} 600000\\n' >{path}"""
        )
        later(f"rm {path} /usr/local/bin/{comm}")

    return write


@pytest.fixture
def start(guest, later):
    def run(unit):
        guest.run(f"systemctl daemon-reload; systemctl start {unit}")
        later(f"systemctl stop {unit}")

    return run


def test_an_alias_and_an_escaped_folder(guest, install, start, later):
    install("cpu", "burner")
    guest.run("ln -s cpu.service /etc/systemd/system/processor.service")
    later("rm /etc/systemd/system/processor.service")
    start("cpu")
    assert guest.run("systemctl show --value -p ControlGroup cpu").stdout.endswith(
        "/_cpu.service\n"
    )
    for name in ("cpu", "processor"):
        assert comms(record(guest, f"--unit {name} -d 1s")) == {"burner"}
        assert units(guest, f"capture.tacho --unit {name}") == {"cpu.service"}
    history_of(guest, "burner", "--unit processor")

    options = "2 unit s processor duration-ms u 1000"
    assert "burner;" in guest.run(f"{PROFILER} Profile 'a{{sv}}' {options}").stdout


def test_a_container_runtimes_folder_is_not_its_unit(guest, install, start, later, background):
    container = f"/sys/fs/cgroup/docker/{'c' * 64}"
    guest.run(f"mkdir -p {container}")
    later(f"until rmdir {container}; do sleep 0.1; done; rmdir /sys/fs/cgroup/docker")
    guest.run(f"echo {background('shares 600000')} >{container}/cgroup.procs")
    install("docker", "dockerd")
    start("docker")
    assert comms(record(guest, "--unit docker -d 1s")) == {"dockerd"}
    assert units(guest, "capture.tacho --unit docker") == {"docker.service"}


def test_two_users_units_of_one_name(guest, install, start, later):
    """The guest has no PAM module for systemd, which would give the managers their folders."""
    install("sync", "syncer", manager="user")
    guest.run(
        """mkdir -p /run/systemd/system/user@.service.d /run/systemd/user/default.target.wants
        printf '%s\\n' '[Service]' RuntimeDirectory=uid%i Environment=XDG_RUNTIME_DIR=/run/uid%i \\
          >/run/systemd/system/user@.service.d/folder.conf
        ln -s /etc/systemd/user/sync.service /run/systemd/user/default.target.wants/"""
    )
    later("rm -r /run/systemd/system/user@.service.d /run/systemd/user/default.target.wants")
    alice, bob = (f"user@{uid}.service" for uid in guest.run("id -u alice bob").stdout.split())

    start(alice)
    eventually(lambda: guest.run("pgrep -xu alice syncer", status=None).returncode == 0)
    assert comms(record(guest, "--unit sync -d 1s")) == {"syncer"}
    assert units(guest) == {f"{alice}/sync.service"}

    start(bob)
    eventually(lambda: guest.run("pgrep -xu bob syncer", status=None).returncode == 0)
    refusal = guest.run(f"{RECORD} --unit sync -d 1s", status=1).stderr
    assert f"{alice}/sync.service" in refusal and f"{bob}/sync.service" in refusal
    record(guest, f"--unit {bob}/sync -d 1s")
    assert units(guest) == {f"{bob}/sync.service"}

    # Once the system has a unit of that name, the name is that unit's even while it is stopped.
    install("sync", "system-syncer")
    assert "not running" in guest.run(f"{RECORD} --unit sync -d 1s", status=1).stderr
    assert json.loads(guest.run("tacho report --json --unit sync").stdout)["samples"] == 0


def test_asking_systemd_leaves_signals_as_they_were(guest, install, start):
    install("burn", "burner")
    start("burn")
    signals = "grep -E '^Sig(Blk|Ign)' /proc/self/status"
    assert guest.run(f"{RECORD} --unit burn -- {signals}").stdout == guest.run(signals).stdout
    guest.run(f"{RECORD} --unit burn -- sh -c 'sleep 1; kill $PPID; sleep 1'", status=None)
    assert comms(stacks(guest)) == {"burner"}


@pytest.mark.parametrize("way", ["--sampler bpf", "--sampler perf", "--daemon"])
def test_record_goes_on_across_a_restart(guest, install, start, way):
    install("server", "server")
    start("server")
    folder = "stat -c %i /sys/fs/cgroup/system.slice/server.service"
    before = guest.run(folder).stdout
    record(guest, f"{way} --unit server -- sh -c 'sleep 1; systemctl restart server; sleep 3'")
    assert guest.run(folder).stdout != before, "the restart made a new cgroup"
    pid = guest.run("systemctl show --value -p MainPID server").stdout.strip()
    after = only(stacks(guest, f"capture.tacho --pid {pid}"), "server")
    assert_whole_shares(after)
    assert 50 <= sum(after.values()) < sum(only(stacks(guest), "server").values())


def test_a_short_script_has_its_whole_name_in_the_history(guest):
    script = "#!/bin/sh\nfor i in $(seq 300); do :; done"
    guest.run(
        f"""echo '{script}' >payment-service-job; chmod +x payment-service-job
        for i in $(seq 40); do ./payment-service-job; done; rm payment-service-job"""
    )
    history_of(guest, "'payment-*-job'")
