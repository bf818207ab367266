"""A recording holds all the CPU time of its target, and nothing of any other task."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from bench.rig import wait_until
from harness import (
    BUILD,
    TACHO,
    build,
    events,
    info,
    need,
    need_root,
    read_stolen_ns,
    record,
    run,
    tacho,
)
from service import ALICE, BOB, Site, as_user

LOADS = {
    "threads": ("threads", 3000, 500, 500),
    "processes": ("processes", 1000, 1000, 500),
    "vfork": ("vfork", 10000, 0, 500),
}
each_load = pytest.mark.parametrize("load", LOADS)

# At the default rate, chance alone would move the total of these short runs by a few percent.
PRECISE = ("-F", 2999, "--no-inline")
UNSAMPLED = "[not sampled]"

# At that rate a virtual machine's timer is off by up to 7% for thousands of short tasks.
CROWD_ERROR = 0.1


@pytest.fixture(scope="module")
def public():
    """A folder that any user can write to, with tacho, the program, and a setuid copy of it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o1777)
        for program in ("tacho", "tacho-worker"):
            shutil.copy(BUILD / program, folder)
        build(folder / "short-tasks", "short-tasks.c", "-pthread")
        yield folder


@pytest.fixture
def setuid(public):
    need_root("to make a setuid program")
    if os.statvfs(public).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    program = shutil.copy(public / "short-tasks", public / "setuid")
    os.chown(program, BOB, BOB)
    os.chmod(program, 0o4755)
    return program


@pytest.fixture
def privileged(sampler):
    """Either sampler, where the filter can be loaded."""
    need_root("to sample each CPU")
    return sampler


@pytest.fixture
def alone(public):
    """Records as an ordinary user, with no daemon to turn to. Returns capture and output."""
    need_root("to become another user")
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
        pytest.skip("needs kernel.perf_event_paranoid at 2")
    env = os.environ | {"DBUS_SYSTEM_BUS_ADDRESS": "unix:path=/nonexistent/bus"}

    def start(*arguments):
        capture = public / "alone.tacho"
        command = [public / "tacho", "record", "--no-inline", "-o", capture, *arguments]
        return capture, run(*command, env=env, **as_user(ALICE)).stdout

    return start


def totals(capture, *filters):
    """The CPU time of the capture and of each function, in nanoseconds."""
    report = json.loads(tacho("report", capture, "--json", "-n", 0, *filters).stdout)
    return report["weight"], {row["name"]: row["total"]["weight"] for row in report["functions"]}


stolen_before_ns = 0


@pytest.fixture(autouse=True)
def note_stolen_time():
    global stolen_before_ns
    stolen_before_ns = read_stolen_ns()


def assert_true_to_the_kernel(capture, output, tolerance=0.05):
    accounted, long_work = map(int, output.split())
    stolen = read_stolen_ns() - stolen_before_ns
    weight, functions = totals(capture)
    assert (1 - tolerance) * accounted <= weight <= (1 + tolerance) * accounted + stolen
    assert functions["long_work"] / weight == pytest.approx(
        long_work / accounted, abs=0.03 + stolen / weight
    )
    return weight, functions


@pytest.mark.once
@each_load
def test_short_tasks_count_in_full(tmp_path, public, cgroup, privileged, load):
    """Only a cgroup's account has what a process does after its parent has reaped it."""
    capture = tmp_path / "capture.tacho"
    flags = [*PRECISE, "--sampler", privileged, "-o", capture]
    inside = ["sh", "-c", 'echo $$ >"$0"/cgroup.procs; exec "$@"', cgroup, public / "short-tasks"]
    long_work = tacho("record", *flags, "--", *inside, *LOADS[load]).stdout.split()[1]
    accounted = 1000 * int((cgroup / "cpu.stat").read_text().split()[1])
    weight, functions = assert_true_to_the_kernel(capture, f"{accounted} {long_work}", CROWD_ERROR)
    assert weight - functions.get(UNSAMPLED, 0) >= 0.9 * accounted
    assert {note["key"] for note in info(capture)["notes"]} <= {"not-sampled"}


@pytest.mark.once
def test_short_setuid_programs_count_in_full(tmp_path, public, setuid):
    capture = tmp_path / "capture.tacho"
    command = [public / "short-tasks", "processes", 150, 5000, 500, setuid]
    output = tacho("record", *PRECISE, "-o", capture, "--", *command).stdout
    _, functions = assert_true_to_the_kernel(capture, output)
    assert functions["short_work"] > 0


@each_load
def test_without_privilege_the_rest_is_a_row(public, alone, load):
    capture, output = alone("--", public / "short-tasks", *LOADS[load])
    weight, functions = totals(capture)
    accounted, stolen = int(output.split()[0]), read_stolen_ns() - stolen_before_ns
    assert 0.95 * accounted <= weight <= 1.05 * accounted + stolen
    assert 425e6 <= functions["long_work"] <= 575e6 + stolen
    assert functions[UNSAMPLED] > 0.1 * weight
    assert {"not-sampled", "short-tasks"} <= {note["key"] for note in info(capture)["notes"]}


def test_without_privilege_a_setuid_program_is_in_that_row(public, alone, setuid):
    capture, output = alone("--", public / "short-tasks", "processes", 1, 600000, 300, setuid)
    _, functions = assert_true_to_the_kernel(capture, output)
    assert functions[UNSAMPLED] > 550e6 and "short_work" not in functions


def test_without_privilege_the_kernel_time_of_a_pid_is_in_that_row(alone, spawn):
    copier = spawn("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", **as_user(ALICE))
    capture, _ = alone("-p", copier.pid, "-d", "500ms")
    weight, functions = totals(capture)
    assert functions[UNSAMPLED] > 0.7 * weight
    assert totals(capture, "--comm", "dd")[0] == totals(capture, "--pid", copier.pid)[0] == weight


def test_a_user_records_through_a_running_daemon(public, setuid):
    with Site(system=True) as site:
        site.make_cgroup()
        site.start()

        def record_as_alice(*command):
            capture = public / "served.tacho"
            words = ["record", *PRECISE, "-o", capture, "--", *command]
            return capture, site.tacho(*words, uid=ALICE).stdout

        capture, output = record_as_alice(public / "short-tasks", "threads", 1000, 500, 300)
        assert UNSAMPLED not in assert_true_to_the_kernel(capture, output, CROWD_ERROR)[1]

        capture, _ = record_as_alice("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=5000")
        weight, functions = totals(capture)
        assert sum(n for name, n in functions.items() if name.endswith("read")) > 0.7 * weight
        assert "_[k]" not in tacho("export", capture, "-f", "folded").stdout

        command = [public / "short-tasks", "processes", 1, 400000, 300, setuid]
        _, functions = assert_true_to_the_kernel(*record_as_alice(*command))
        assert functions[UNSAMPLED] > 350e6 and "short_work" not in functions


def test_no_other_task_is_seen_even_with_a_reused_pid(tmp_path, public, privileged, stolen_ms):
    """In a pid namespace of its own, an outsider is given the pid of a member that has exited."""
    need("unshare")
    shutil.copy(public / "short-tasks", tmp_path / "outsider")
    member = f"{public}/short-tasks spin 100000 & wait; echo $! >pid; read done <gate"
    script = f"""mkfifo pid gate
        {TACHO} record --no-inline --sampler {privileged} -- sh -c '{member}' &
        read pid <pid
        until echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid
          ./outsider spin 100000 & wait $!; test $! = $pid; do :; done
        echo >gate; wait"""
    run("unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec", script, cwd=tmp_path)
    names = {event["comm"] for event in events(tmp_path / "capture.tacho") if "comm" in event}
    assert names == {"sh", "short-tasks"}
    worked_ms = totals(tmp_path / "capture.tacho")[1]["short_work"] / 1e6
    assert 70 <= worked_ms <= 130 + stolen_ms()


def test_a_cgroup_is_followed_when_it_is_made_anew(tmp_path, public, cgroup, spawn, privileged):
    capture, unit = tmp_path / "capture.tacho", cgroup / "app.slice" / "app.service"
    inside = ["sh", "-c", f'echo $$ >{unit}/cgroup.procs; exec "$@"', "sh", public / "short-tasks"]
    unit.mkdir(parents=True)
    flags = ["--no-inline", "--sampler", privileged, "-o", capture, "--cgroup", unit]
    recorder = spawn(TACHO, "record", *flags, "--", "cat", stdin=subprocess.PIPE)
    wait_until(capture.exists)
    for _ in range(3):
        unit.mkdir(parents=True, exist_ok=True)
        run(*inside, "spin", 200000)
        unit.rmdir()
        unit.parent.rmdir()
    recorder.stdin.close()
    assert recorder.wait() == 0
    weight, functions = totals(capture)
    assert weight > 550e6 and functions["short_work"] > 400e6


def test_the_highest_rate_misses_no_time_in_silence(tmp_path, public, privileged):
    highest = min(100000, int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text()))
    flags = ["-F", highest, "--stack-limit", "1K", "--no-inline"]
    command = [public / "short-tasks", "spin", 300000]
    capture = record(tmp_path, *command, flags=flags, sampler=privileged)
    warnings = json.loads(tacho("report", capture, "--json").stdout)["warnings"]
    said = {"lost", "throttled", "not-sampled"} & {warning["key"] for warning in warnings}
    assert said or totals(capture)[0] > 0.95 * 300e6
