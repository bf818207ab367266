"""Recording with --wall. The programs time themselves, so a busy machine changes no result."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from bench.rig import wait_until
from harness import (
    TACHO,
    build,
    events,
    in_container,
    info,
    is_whole,
    need_sampler,
    run,
    share,
    stacks,
    tacho,
)
from service import ALICE, BOB, Site
from waiting import by_state, main_cause, wakes, weights, within, woken_share

PERIOD_NS = 1e9 / 999


@pytest.fixture(scope="module")
def waits():
    need_sampler("bpf")
    with tempfile.TemporaryDirectory(prefix="tacho-program-") as folder:
        os.chmod(folder, 0o755)
        yield build(Path(folder) / "waits", "waits.c", "-pthread")


def play(folder, *command, flags=()):
    """Returns the capture, and what the program has measured."""
    capture = folder / "capture.tacho"
    said = tacho("record", "--wall", *flags, "-o", capture, "--", *command).stdout
    return capture, {name: int(value) for name, value in map(str.split, said.splitlines())}


def await_stillness(process):
    """Until it has said that it is ready, and all of its threads are blocked."""

    def is_still():
        stats = [path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/stat")]
        return all(text.rpartition(")")[2].split()[0] == "S" for text in stats)

    assert process.stdout.readline() == b"ready\n"
    wait_until(lambda: is_still() and is_still())
    return process


def recorded_ns(capture):
    return json.loads(tacho("report", "--json", capture).stdout)["recorded_ns"]


def names_the_holder(found):
    return woken_share(found, "cache_get", lambda w: "cache_rebuild" in w.waker_functions) > 0.7


def assert_mix(capture, truth, stolen_ms):
    """The program's clock goes on while the host has its CPU, and then no sample can be taken."""
    measured, stolen = weights(capture), stolen_ms * 1e6 / truth["mix"]
    assert measured["mix"] == pytest.approx(truth["mix"], rel=0.02 + stolen)
    for function in ("compute", "nap", "await_events"):
        part = measured[function] / measured["mix"]
        assert part == pytest.approx(truth[function] / truth["mix"], abs=0.03 + stolen), function
    assert share(within(stacks(capture), "mix"), is_whole) >= 0.99


@pytest.mark.parametrize(
    "wait_us, total_ms",
    [(100, 1500), (600_000, 1), pytest.param(10_000_000, 1, marks=pytest.mark.long)],
)
def test_running_and_waiting_add_up_to_the_known_mix(tmp_path, waits, stolen_ms, wait_us, total_ms):
    assert_mix(*play(tmp_path, waits, "mix", wait_us, total_ms, flags=["-F", 4999]), stolen_ms())


def test_each_state_is_told_by_its_cause(tmp_path, waits):
    counts = stacks(play(tmp_path, waits, "states")[0])
    expected = {"nap": "sleep", "await_events": "poll", "wait4": "child"}
    expected |= {f"meet_{s}": s for s in ("pipe", "network", "lock", "stopped", "other")}
    assert {function: main_cause(counts, function) for function in expected} == expected
    assert by_state(within(counts, "meet_cpu"))["cpu"] >= 30
    assert not [s for s in counts if s[-1].startswith("[wait") and "bpf" in "".join(s[-4:])]


def test_a_convoy_names_the_holder_and_a_timer_nobody(tmp_path, waits):
    found = wakes(play(tmp_path, waits, "convoy")[0])
    assert names_the_holder(found)
    assert woken_share(found, "usleep", lambda w: (w.pid, w.name) == (0, "[interrupt]")) > 0.9


def test_a_child_that_crashes_is_its_parents_waker(tmp_path, waits):
    found = wakes(play(tmp_path, waits, "crash")[0])
    assert woken_share(found, "wait4", lambda wake: wake.name == "waits") == 1


def test_a_deadlock_that_began_before_is_seen_for_the_whole_time(tmp_path, waits, spawn):
    program = await_stillness(spawn(waits, "deadlock", 20, stdout=subprocess.PIPE))
    capture = tmp_path / "capture.tacho"
    tacho("record", "--wall", "-p", program.pid, "-d", "1200ms", "-o", capture)
    counts, measured = stacks(capture), weights(capture)
    assert share(counts, is_whole) == 1 and main_cause(counts, "take_second_lock") == "lock"
    assert 1.2e9 - 2 * PERIOD_NS <= measured["pause"] <= recorded_ns(capture) + 3 * PERIOD_NS
    assert measured["take_second_lock"] == pytest.approx(2 * measured["pause"], rel=0.05)
    assert measured["await_work"] == pytest.approx(20 * measured["pause"], rel=0.05)
    assert "take_second_lock" in tacho("report", capture).stdout.split("await_work")[0]

    cut = weights(capture, "--since", "start+600ms", "--until", "start+1s")
    assert cut["pause"] == pytest.approx(0.4e9, abs=3 * PERIOD_NS)


def test_many_threads_get_fewer_stacks_and_all_their_time(tmp_path, waits):
    capture, lifetimes = play(tmp_path, waits, "crowd", 40, flags=["-F", 499])
    known_ns = weights(capture)["fidget"] + info(capture)["lost"] * 1e9 / 499
    assert known_ns == pytest.approx(sum(lifetimes.values()), rel=0.02)


def test_a_waker_outside_the_target_has_no_stack(tmp_path, waits, spawn):
    reader = spawn("sh", "-c", "read line", stdin=subprocess.PIPE)
    capture = tmp_path / "capture.tacho"
    recorder = spawn(TACHO, "record", "--wall", "-p", reader.pid, "-o", capture)
    wait_until(lambda: "[wait:pipe]" in read_growing(capture))
    reader.stdin.close()
    assert recorder.wait() == 0
    wake = max(wakes(capture), key=lambda wake: wake.weight)
    assert (wake.pid, wake.waker_functions) == (os.getpid(), [])
    assert wake.weight >= 0.5e9
    assert {event["pid"] for event in events(capture) if "pid" in event} == {reader.pid}


def read_growing(capture):
    return tacho("export", "--format", "folded", capture, status=None).stdout


def test_a_cgroup_has_its_waits_and_no_others(tmp_path, waits, cgroup, spawn):
    enter = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup]
    inside = await_stillness(spawn(*enter, waits, "idle", 2, stdout=subprocess.PIPE))
    spawn(waits, "mix", 1000, 60000)
    capture = tmp_path / "capture.tacho"
    tacho("record", "--wall", "--cgroup", cgroup, "-d", "300ms", "-o", capture)
    assert {event["pid"] for event in events(capture) if event["type"] == "wait"} == {inside.pid}
    assert main_cause(stacks(capture), "await_work") == "lock"


def test_in_a_container(tmp_path, waits):
    capture = tmp_path / "capture.tacho"
    command = ["sh", "-c", 'mount -t proc proc /proc && exec "$@"', "sh", TACHO, "record", "--wall"]
    run(*in_container(*command, "-o", capture, "--", waits, "convoy", has_own_tmp=False))
    found = wakes(capture)
    assert names_the_holder(found)
    assert max(wake.pid for wake in found) < 100


@pytest.mark.parametrize(
    "flags, text", [(["--sampler", "perf"], "only the BPF"), (["-e", "page-faults"], "CPU time")]
)
def test_what_cannot_go_with_waits_is_refused(tmp_path, waits, flags, text):
    result = tacho("record", "--wall", *flags, "-o", tmp_path / "out", "--", "true", status=2)
    assert text in result.stderr


@pytest.fixture
def site(waits):
    with Site(system=True) as site:
        (site.folder / "out").mkdir()
        (site.folder / "out").chmod(0o777)
        yield site


def test_an_ordinary_user_is_told_of_the_service_and_then_gets_her_waits(site, waits):
    capture = site.folder / "out" / "capture.tacho"
    command = ["record", "--wall", "-o", capture, "--", waits, "convoy"]
    assert "start sysprof.service" in site.tacho(*command, uid=ALICE, status=1).stderr
    site.start().tacho(*command, uid=ALICE)
    counts, found = stacks(capture), wakes(capture)
    assert main_cause(counts, "cache_get") == "lock" and "_[k]" not in str(counts)
    assert names_the_holder(found)
    assert not any("try_to_wake_up" in wake.waker_functions for wake in found)


def start_pair(site, start):
    """Alice's reader and Bob's writer, which writes for ever."""
    source, sink = os.pipe()
    script = "import os, time\nwhile True: time.sleep(0.05); os.write(1, b'x')"
    writer = start(sys.executable, "-c", script, uid=BOB, stdout=sink)
    reader = start("cat", uid=ALICE, stdin=source, stdout=subprocess.DEVNULL)
    os.close(source), os.close(sink)
    wait_until(lambda: Path(f"/proc/{reader.pid}/comm").read_text() == "cat\n")
    return reader, writer


def test_a_user_learns_nothing_of_anothers_waker(site):
    reader, _ = start_pair(site.start(), site.spawn)
    capture = site.folder / "out" / "capture.tacho"

    def recorded():
        site.tacho("record", "--wall", "-p", reader.pid, "-d", "300ms", "-o", capture, uid=ALICE)
        return [wake for wake in wakes(capture) if "read" in wake.functions]

    assert {(w.pid, w.name) for w in wait_until(recorded)} == {(0, "[another process]")}


def test_the_history_keeps_waits_on_request_and_hides_others_wakers(site, waits):
    site.make_cgroup()
    site.start("Waits=yes\nFrequency=99")
    reader, writer = start_pair(site, site.work)
    await_stillness(site.work(waits, "deadlock", 0, uid=ALICE, stdout=subprocess.PIPE))

    def wakers(uid):
        found = wakes("--history", "--pid", reader.pid, run=site.tacho, uid=uid)
        return {(w.pid, bool(w.waker_functions)) for w in found if "read" in w.functions}

    wait_until(lambda: (writer.pid, True) in wakers(None))
    assert wakers(ALICE) == {(0, False)}
    wall = ["--time", "wall"]
    counts = wait_until(lambda: within(site.history_stacks(*wall, uid=ALICE), "take_second_lock"))
    assert main_cause(counts, "take_second_lock") == "lock" and "_[k]" not in str(counts)
    assert "[wait:" not in str(site.history_stacks())

    site.reload("Frequency=99")
    wait_until(lambda: site.log.read_text().count("keeping the history") == 2)
    assert site.work(waits, "mix", 900_000, 1).wait() == 0
    assert set(by_state(within(site.history_stacks(*wall), "mix"))) == {"running"}


@pytest.mark.long
def test_a_wait_keeps_its_stack_when_the_dictionary_is_renewed(tmp_path, waits):
    """Stacks that never repeat fill a dictionary within seconds."""
    wanders = build(tmp_path / "wanders", "wanders.c")
    script = '"$0" deadlock 0 >/dev/null & "$1" 6000; kill $!'
    capture, _ = play(tmp_path, "sh", "-c", script, waits, wanders)
    data = capture.read_bytes()
    epochs = {data[chunk.start() + 16 :][:4] for chunk in re.finditer(b"TCHK\x03\x00", data)}
    assert len(epochs) > 1 and info(capture)["lost"] == 0
    measured = weights(capture, "--comm", "waits")
    assert 2 * 5.8e9 < measured["take_second_lock"] <= 2 * recorded_ns(capture)


@pytest.mark.long
def test_a_blocked_process_that_moves_takes_its_time_along(site, waits):
    site.make_cgroup()
    site.start("Waits=yes")
    program = await_stillness(site.work(waits, "idle", 0, stdout=subprocess.PIPE))
    wait_until(lambda: within(site.history_stacks("--time", "wait", status=None), "pause"))
    (site.cgroup / "new.service").mkdir()
    (site.cgroup / "new.service" / "cgroup.procs").write_text(str(program.pid))
    moved = ["--time", "wait", "--unit", "new"]
    assert wait_until(lambda: within(site.history_stacks(*moved, status=None), "pause"))


@pytest.mark.long
def test_no_time_vanishes_while_tacho_is_stopped(tmp_path, waits, spawn):
    """The rings fill up, and for over 30 s nothing is heard of the threads that are stuck."""
    stuck = await_stillness(spawn(waits, "deadlock", 0, stdout=subprocess.PIPE))
    lively = spawn(waits, "mix", 5000, 600_000)
    capture = tmp_path / "capture.tacho"
    recorder = spawn(TACHO, "record", "--wall", "-p", f"{stuck.pid},{lively.pid}", "-o", capture)
    wait_until(lambda: "take_second_lock" in read_growing(capture))
    recorder.send_signal(signal.SIGSTOP)
    time.sleep(33)
    recorder.send_signal(signal.SIGCONT)
    time.sleep(2)
    recorder.terminate()
    assert recorder.wait() == 0
    measured, lost = weights(capture), info(capture)["lost"]
    assert measured["pause"] == pytest.approx(recorded_ns(capture), rel=0.02) and lost > 0
    assert measured["mix"] + lost * PERIOD_NS == pytest.approx(recorded_ns(capture), rel=0.05)
