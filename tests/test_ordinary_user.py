"""What a user without sudo gets from `doctor`, a plain `top` and a unit of her own.

A plain `top` samples all that its user runs, so she is one that exists only in these tests."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, assert_reached_by, build, info, need, run, stacks, warnings_of
from service import BOB, Site, as_user, await_cpu_time

CAROL = 3_000_000 + os.getpid()


class Home(Site):
    """The bus refuses a uid that has no account, so it sees a list of accounts that has hers."""

    prefix = variables = ()

    def spawn(self, *command, **options):
        if command[0] == "dbus-daemon":
            accounts = self.folder / "passwd"
            accounts.write_text(f"{Path('/etc/passwd').read_text()}carol:x:{CAROL}:{CAROL}::/:\n")
            script = 'mount --bind "$0" /etc/passwd && exec "$@"'
            command = ("unshare", "--mount", "sh", "-c", script, accounts, *command)
        return super().spawn(*command, **options)

    def refuse_events(self, shim):
        """From here on, Carol seems to have Debian's kernel, which gives her no event."""
        (self.folder / "paranoid").write_text("3\n")
        script = 'mount --bind "$0" /proc/sys/kernel/perf_event_paranoid && exec "$@"'
        self.prefix = ["unshare", "--mount", "sh", "-c", script, self.folder / "paranoid"]
        self.variables = ["REFUSES_EVENTS=1", f"LD_PRELOAD={shutil.copy(shim, self.folder)}"]

    def carol(self, *arguments, **options):
        become = ["setpriv", f"--reuid={CAROL}", f"--regid={CAROL}", "--clear-groups"]
        command = [*self.prefix, *become, "env", *self.variables, self.folder / "tacho"]
        return run(*command, *arguments, env=self.environment, cwd="/", **options)

    def start_busy(self, program, uid, unit):
        process = self.work(program, 100000, uid=uid, unit=unit, stdout=subprocess.PIPE)
        process.stdout.readline()
        return process


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    return build(tmp_path_factory.mktemp("shim") / "shim.so", "other-kernel.c", "-shared", "-fPIC")


@pytest.fixture
def home():
    need("setpriv", "unshare")
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        pytest.skip("needs kernel.perf_event_paranoid at 2")
    with Home(system=True) as site:
        site.folder.chmod(0o1777)
        for program in ("tacho", "tacho-worker"):
            shutil.copy(BUILD / program, site.folder)
        site.make_cgroup()
        site.cgroup.chmod(0o755)
        yield site


@pytest.fixture(params=["alone", "daemon", "daemon-only"])
def machine(request, home, shim):
    if request.param != "alone":
        home.start_polkit()
        home.start("Enabled=no")
    if request.param == "daemon-only":
        home.refuse_events(shim)
    return home


def test_a_plain_top_shows_her_own_processes(machine, busy):
    hers = machine.start_busy(busy, CAROL, "hers.service")
    his = machine.start_busy(busy, BOB, "his.service")
    result = machine.carol("top", "--by", "process", "-i", "300ms", "-n", 2, "--limit", 0)
    assert "your own processes" in result.stderr and "give -a" in result.stderr
    assert re.search(rf" {hers.pid} +busy", result.stdout)
    assert not re.search(rf" {his.pid} +busy", result.stdout)
    assert "whole machine" in machine.carol("top", "-a", "-n", 1, status=1).stderr


def test_a_unit_of_her_own(machine, busy):
    unit = f"hers-{os.getpid()}.service"
    command = await_cpu_time(machine.start_busy(busy, CAROL, unit).pid, 60)
    capture = machine.folder / "capture.tacho"
    words = ["record", "--no-inline", "-o", capture, "--unit", unit, "--", *command]
    assert "are in unit hers" in machine.carol(*words).stderr
    assert info(capture)["title"] == f"unit {unit}"
    assert_reached_by(stacks(capture), "main", "serve", "handle", at_least=10)

    # A part of a unit would pass for the whole.
    machine.start_busy(busy, BOB, unit)
    assert "cgroup" in machine.carol(*words, status=1).stderr


def test_the_service_brings_what_her_own_recording_lacks(home):
    capture = home.folder / "capture.tacho"
    program = build(home.folder / "hard-stacks", "hard-stacks.c")
    script = f"{program} deep 100; for i in $(seq 120); do /bin/true; done"

    def attempt():
        home.carol("record", "--no-inline", "-o", capture, "--", "sh", "-c", script)
        found = warnings_of(capture)
        return {key: text for key, text in found.items() if "start sysprof.service" in text}

    assert {"truncated", "no-kernel", "short-tasks"} <= set(attempt())
    home.start("Enabled=no")
    assert not attempt()


def test_doctor_says_what_she_lacks_where_the_kernel_refuses_her(home, shim):
    def examine(status):
        found = json.loads(home.carol("doctor", "--json", status=status).stdout)["checks"]
        return {check["key"]: check for check in found}

    home.refuse_events(shim)
    found = examine(1)
    assert len(found) == 9 and not any(check["ok"] for check in found.values())
    promised = {key for key, check in found.items() if "sysprof" in str(check)}
    assert promised == {"own-programs", "kernel", "bpf", "waits", "daemon"}
    home.start("Enabled=no")
    found = examine(0)
    assert {key for key, check in found.items() if check["ok"]} == promised
    assert all("sudo" in check["remedy"] for check in found.values() if not check["ok"])


def test_without_its_worker_tacho_does_not_begin(home):
    need("perf")
    installed = re.search(r'TACHO_LIBEXECDIR "(.*)"', (BUILD / "config.h").read_text())[1]
    if Path(installed, "tacho-worker").exists():
        pytest.skip("tacho is installed, and would find that worker")
    worker = home.folder / "tacho-worker"
    capture, data, trace = (home.folder / name for name in ("c.tacho", "perf.data", "ran"))
    run("perf", "record", "-q", "-N", "--no-bpf-event", "-o", data, "true", **as_user(CAROL))
    worker.chmod(0)
    for words in (["record", "-o", capture, "--", "touch", trace], ["report", data]):
        assert "put tacho-worker beside" in home.carol(*words, status=1).stderr
    assert "tacho-worker" in home.carol("doctor", status=1).stdout
    assert not capture.exists() and not trace.exists()
    worker.chmod(0o755)
    home.carol("record", "-o", capture, "--", "touch", trace)
    assert capture.exists() and trace.exists()
