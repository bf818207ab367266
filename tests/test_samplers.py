"""The samplers as a user meets them: events, privileges, limits, and `tacho doctor`."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import (
    BUILD,
    MAX_CUT_BY_CHANCE,
    TACHO,
    assert_reached_by,
    build,
    count_cut,
    events,
    info,
    need,
    need_root,
    record,
    run,
    stacks,
    tacho,
)

# The kernel counts locked memory by user, so another run of the suite must not be this one.
NOBODY = 4_000_000 + os.getpid()
NO_BUS = {**os.environ, "DBUS_SYSTEM_BUS_ADDRESS": "unix:path=/nonexistent/bus"}


def setting(name):
    return int(Path("/proc/sys/kernel", name).read_text())


@pytest.fixture(scope="module")
def public():
    """A folder that any user can write to, with tacho and the test programs."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o1777)
        for program in ("tacho", "tacho-worker"):
            shutil.copy(BUILD / program, folder)
        build(folder / "events", "events.c")
        yield folder


@pytest.fixture
def as_user(public):
    """Runs tacho as an ordinary user, with no daemon to turn to."""
    need("setpriv", "prlimit")
    need_root("to become another user")
    if setting("perf_event_paranoid") != 2:
        pytest.skip("needs kernel.perf_event_paranoid at 2")
    become = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]

    def start(*arguments, locked=8 << 20, **options):
        command = ["prlimit", f"--memlock={locked}", *become, public / "tacho", *arguments]
        return run(*command, cwd=public, env=NO_BUS, **options)

    return start


def notes(capture):
    return {note["key"] for note in info(capture)["notes"]}


def checks(result):
    return {check["key"]: check for check in json.loads(result.stdout)["checks"]}


@pytest.mark.parametrize(
    "event, function, count",
    [("page-faults", "touch_pages", 4000), ("context-switches", "take_naps", 200)],
)
def test_event_finds_its_cause(tmp_path, public, sampler, event, function, count):
    """It goes by count, since a busy machine adds any number of switches to the other functions."""
    need_root("to sample the kernel")
    capture = record(tmp_path, public / "events", flags=["--event", event], sampler=sampler)
    assert_reached_by(stacks(capture), "main", function)
    report = json.loads(tacho("report", capture, "--json").stdout)
    totals = {row["name"]: row["total"]["weight"] for row in report["functions"]}
    assert count / 2 < totals[function] < count * 2


def test_hardware_event_works_or_says_why(tmp_path, public):
    known = json.loads(tacho("doctor", "--json", env=NO_BUS, status=None).stdout)["events"]
    command = ["record", "-o", tmp_path / "out", "--event", "cycles", "--", public / "events"]
    if "cycles" in known:
        tacho(*command)
        assert_reached_by(stacks(tmp_path / "out"), "main", "compute", at_least=5)
    else:
        assert "no counter for cycles" in tacho(*command, status=1).stderr


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--event", "bananas"], "page-faults"),
        (["--event", "context-switches", "--user-only"], "in the kernel"),
        (["-F", "100001"], "frequency"),
        (["--stack-limit", "9M"], "8 MiB"),
    ],
)
def test_wrong_request(tmp_path, flags, words):
    assert words in tacho("record", "-o", tmp_path / "out", *flags, "--", "true", status=2).stderr


def test_kernel_frames_have_names(tmp_path, public, sampler):
    need_root("to sample the kernel")
    counts = stacks(record(tmp_path, public / "events", flags=["-F", "4000"], sampler=sampler))
    assert any("touch_pages" in stack and "handle_mm_fault_[k]" in stack for stack in counts)


def test_pids_are_those_of_tachos_namespace(tmp_path, public, sampler):
    need("unshare")
    if run("unshare", "-pf", "--mount-proc", "true", status=None).returncode != 0:
        pytest.skip("needs the right to make namespaces")
    capture = tmp_path / "capture.tacho"
    target = ["unshare", "-pf", "sh", "-c", f"{public}/events; true"]
    flags = ["--sampler", sampler, "-o", capture]
    run("unshare", "-pf", "--mount-proc", TACHO, "record", *flags, "--", *target)
    assert_reached_by(stacks(capture), "main", "compute")


def test_ordinary_user(public, as_user):
    as_user("record", "-o", "user.tacho", "--", "./events")
    capture = public / "user.tacho"
    assert info(capture)["sampler"] == "perf"
    assert "BPF needs root" in tacho("info", capture).stdout
    assert "Kernel time has no stacks" in tacho("report", capture).stdout
    assert_reached_by(stacks(capture), "main", "compute")


def test_ordinary_user_is_told_the_way_out(as_user, spawn):
    other = spawn("sleep", "60")
    assert "belongs to root" in as_user("record", "-p", other.pid, status=1).stderr
    assert "CAP_BPF" in as_user("record", "--sampler", "bpf", "--", "true", status=1).stderr
    refusal = as_user("record", "--event", "context-switches", "--", "true", status=1)
    assert "perf_event_paranoid is 2" in refusal.stderr


def test_a_program_that_is_off_limits_is_not_called_idle(public, as_user):
    """It must still run when tacho tries to attach again, even on a busy machine."""
    build(public / "unreadable", "shares.c").chmod(0o711)
    said = as_user("record", "-o", "barred.tacho", "--", "./unreadable", "2000").stderr
    for text in (said, tacho("report", public / "barred.tacho").stdout):
        assert "setuid program is missing" in text
        assert "too little CPU" not in text and "almost no CPU" not in text


def test_little_locked_memory(public, as_user):
    as_user("record", "-o", "small.tacho", "--", "./events", locked=0)
    assert "small-rings" in notes(public / "small.tacho")
    assert_reached_by(stacks(public / "small.tacho"), "main", "compute", at_least=5)
    as_user("record", "-o", "full.tacho", "--", "true", locked=os.cpu_count() * (4 << 20))
    assert "small-rings" not in notes(public / "full.tacho")


def test_thousand_threads(tmp_path, sampler, spawn):
    need("prlimit")
    program = build(tmp_path / "crowd", "crowd.c", "-pthread")
    crowd = spawn(program, 1000, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    crowd.stdout.readline()
    capture = tmp_path / "capture.tacho"
    flags = ["--sampler", sampler, "-o", capture, "-p", crowd.pid]
    recorder = spawn("prlimit", "--nofile=1024:", TACHO, "record", *flags, stderr=subprocess.PIPE)
    while not capture.exists() and recorder.poll() is None:
        time.sleep(0.01)
    crowd.stdin.close()
    words = recorder.communicate(timeout=60)[1].decode()
    if "ulimit -Hn" in words:
        pytest.skip(words)
    assert recorder.returncode == 0, words

    exits = Counter(event["tid"] for event in events(capture) if event["type"] == "exit")
    assert len(exits) == 1001 and set(exits.values()) == {1}
    counts = stacks(capture)
    busy = sum(n for stack, n in counts.items() if "member" in stack[1:])
    assert 200 < busy < 500  # ten threads of 30 ms
    assert count_cut({s: n for s, n in counts.items() if "member" in s[1:]}) <= MAX_CUT_BY_CHANCE


def test_doctor_for_root():
    need_root("to see what root sees")
    found = checks(tacho("doctor", "--json", env=NO_BUS))
    assert found["own-programs"]["ok"] and found["kernel"]["ok"] and found["whole-machine"]["ok"]
    assert not found["daemon"]["ok"] and "sysprof" in found["daemon"]["detail"]
    waits = tacho("record", "--wall", "-o", "/dev/null", "--", "true", env=NO_BUS, status=None)
    assert found["waits"]["ok"] == (waits.returncode == 0)


def test_doctor_for_a_user(as_user):
    found = checks(as_user("doctor", "--json", locked=0))
    assert found["own-programs"]["ok"]
    for key in ("kernel", "whole-machine", "other-users", "bpf", "locked-memory", "kernel-names"):
        assert not found[key]["ok"] and "sudo" in found[key]["remedy"]
    assert not found["waits"]["ok"] and "sudo" in found["waits"]["detail"]
    assert "perf_event_paranoid is 2" in as_user("doctor").stdout


def test_doctor_takes_no_operand():
    assert "no operand" in tacho("doctor", "now", status=2).stderr


def test_a_late_timer_is_no_loss(tmp_path, sampler):
    """At this rate a virtual machine's timer skips periods, which the kernel may count as lost."""
    flags = ("-F", min(40000, setting("perf_event_max_sample_rate")), "--stack-limit", "1K")
    program = build(tmp_path / "shares", "shares.c")
    capture = record(tmp_path, program, 20, flags=(*flags, "--no-inline"), sampler=sampler)
    assert info(capture)["samples"] > 0
    assert [event for event in events(capture) if event["type"] == "lost"] == []
