"""`tacho record` as a user meets it: targets, signals, failures and the flight recorder."""

import os
import pty
import resource
import shutil
import signal
import stat
import time
from pathlib import Path

import pytest
from bench.rig import wait_until
from harness import (
    ROOT,
    TACHO,
    assert_reached_by,
    build,
    events,
    info,
    need_root,
    record,
    run,
    share,
    stacks,
    tacho,
)

SYS_OPENAT = "257"


@pytest.fixture(scope="module")
def shares(tmp_path_factory):
    return build(tmp_path_factory.mktemp("programs") / "shares", "shares.c")


def wait_for_samples(capture, count=50):
    wait_until(lambda: capture.exists() and info(capture)["samples"] >= count)


def wait_for_work(process, seconds):
    def used():
        ticks = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    goal = used() + seconds
    wait_until(lambda: used() >= goal)


def waits_to_open_for_writing(process):
    call = Path(f"/proc/{process.pid}/syscall").read_text().split()
    return call[0] == SYS_OPENAT and int(call[3], 16) & os.O_WRONLY


@pytest.mark.once
def test_shares_and_count_match_the_program(shares, tmp_path, sampler, stolen_ms):
    """On a busy CPU the timer meets the program by chance, so this takes 4,500 samples."""
    capture = record(tmp_path, shares, 1500, flags=["-F", 3000], sampler=sampler)
    counts, stolen = stacks(capture), stolen_ms() / 1500
    for function, expected in (("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)):
        measured = share(counts, lambda stack: function in stack)
        assert measured == pytest.approx(expected, abs=0.03 + stolen)
        assert_reached_by(counts, "main", function)
    assert 0.94 <= counts.total() / 4500 <= 1.06 + stolen
    assert stat.S_IMODE(capture.stat().st_mode) == 0o600
    assert info(capture)["lost"] == 0
    assert "short-tasks" not in {note["key"] for note in info(capture)["notes"]}


def test_the_recording_outlives_its_workers(shares, tmp_path, spawn):
    capture = tmp_path / "capture.tacho"
    recorder = spawn(TACHO, "record", "-o", capture, "-p", spawn(shares, 100000).pid)
    wait_for_samples(capture)
    for worker in run("ps", "-o", "pid=", "--ppid", recorder.pid).stdout.split():
        os.kill(int(worker), signal.SIGKILL)
    killed_ns = time.time_ns()
    while sum(e["time_ns"] > killed_ns and e.get("end") == "entry" for e in events(capture)) < 50:
        assert recorder.poll() is None and time.time_ns() - killed_ns < 60e9
        time.sleep(0.2)
    recorder.terminate()
    assert recorder.wait() == 0
    assert "worker-failed" in {note["key"] for note in info(capture)["notes"]}
    assert_reached_by(stacks(capture), "main", "sixty")


def test_every_kind_of_event_is_kept_in_time_order(shares, tmp_path, sampler):
    capture = record(tmp_path, "sh", "-c", f"{shares} 100; true", sampler=sampler)
    found = events(capture)
    kinds = {"sample", "mmap", "comm", "fork", "exit"}
    assert {event["type"] for event in found} == kinds
    assert [event["time_ns"] for event in found] == sorted(event["time_ns"] for event in found)
    assert abs(found[0]["time_ns"] / 1e9 - time.time()) < 300
    text = tacho("dump", capture).stdout
    assert all(kind in text for kind in kinds)


def test_a_cgroup_with_a_process_that_was_there_and_one_that_moves_in(
    shares, tmp_path, sampler, cgroup, spawn
):
    def join(process):
        (cgroup / "cgroup.procs").write_text(str(process.pid))

    early, late = spawn(shares, 100000), spawn(shares, 100000)
    join(early)
    capture = tmp_path / "capture.tacho"
    recorder = spawn(TACHO, "record", "--sampler", sampler, "--cgroup", cgroup, "-o", capture)
    wait_for_samples(capture)
    early.kill()
    join(late)
    wait_until(lambda: any(e["type"] == "sample" and e["pid"] == late.pid for e in events(capture)))
    recorder.terminate()
    assert recorder.wait() == 0
    samples = [event for event in events(capture) if event["type"] == "sample"]
    assert {sample["pid"] for sample in samples} == {early.pid, late.pid}
    assert {Path(sample["cgroup"]).name for sample in samples} == {cgroup.name}
    assert_reached_by(stacks(capture), "main", "sixty")


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -TERM $$", 143)])
def test_the_commands_status_is_passed_on(tmp_path, script, status):
    assert info(record(tmp_path, "sh", "-c", script, status=status))["complete"]


def test_the_command_gets_its_arguments_signals_and_limits_unchanged(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (500, 4000))

    script = 'printf "%s|" "$@"; cat; ulimit -n; grep ^Sig[BI] /proc/self/status; ls /proc/self/fd'
    command = ["sh", "-c", script, "sh", "-o", "--", "a b"]
    options = {"input": "typed", "preexec_fn": limit, "cwd": tmp_path}
    assert tacho("record", *command, **options).stdout == run(*command, **options).stdout


def test_a_duration_ends_the_command(shares, tmp_path):
    assert info(record(tmp_path, shares, 100000, flags=["-d", "300ms"]))["complete"]


def test_ctrl_c_on_a_terminal_shows_progress_and_leaves_a_good_capture(shares, tmp_path):
    capture = tmp_path / "capture.tacho"
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        words = [TACHO, "record", "-o", capture, shares, "100000"]
        os.execve(TACHO, words, {**os.environ, "TERM": "xterm"})
    wait_for_samples(capture)
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 130
    assert b"[tacho 0:0" in os.read(terminal, 65536)
    os.close(terminal)
    assert info(capture)["complete"]
    assert_reached_by(stacks(capture), "main", "sixty")


def test_waiting_for_the_reader_of_a_fifo_can_be_interrupted(tmp_path, spawn):
    os.mkfifo(tmp_path / "fifo")
    recorder = spawn(TACHO, "record", "-o", tmp_path / "fifo", "true")
    wait_until(lambda: waits_to_open_for_writing(recorder))
    recorder.terminate()
    assert recorder.wait(30) == -signal.SIGTERM


def test_a_killed_recorder_leaves_what_it_had_written(shares, tmp_path, spawn):
    capture = tmp_path / "capture.tacho"
    recorder = spawn(TACHO, "record", "-o", capture, "-p", spawn(shares, 100000).pid)
    wait_for_samples(capture)
    # Names that come from DWARF are written after their samples.
    wait_until(lambda: sum(n for stack, n in stacks(capture).items() if "sixty" in stack) >= 10)
    recorder.kill()
    recorder.wait()
    assert "cut" in {note["key"] for note in info(capture)["notes"]}
    assert_reached_by(stacks(capture), "main", "sixty", at_least=10)


def test_the_flight_recorder_keeps_only_the_newest_samples(shares, tmp_path, spawn):
    capture = tmp_path / "capture.tacho"
    program = spawn(shares, 100000)
    recorder = spawn(TACHO, "record", "--last", "500ms", "-o", capture, "-p", program.pid)

    def times():
        return [event["time_ns"] for event in events(capture) if event["type"] == "sample"]

    # This thread starts after sampling has.
    wait_until(lambda: "tacho-window" in run("ps", "-T", "-o", "comm=", recorder.pid).stdout)
    wait_for_work(program, 1)
    assert not capture.exists()
    recorder.send_signal(signal.SIGUSR2)
    wait_for_samples(capture, 1)
    first = times()
    wait_for_work(program, 0.6)
    recorder.terminate()
    assert recorder.wait() == 0
    assert first[-1] - first[0] <= 500e6 and first[-1] < times()[0] >= times()[-1] - 500e6
    assert info(capture)["complete"] and not info(capture)["notes"]
    assert_reached_by(stacks(capture), "main", "sixty", at_least=1)


@pytest.mark.parametrize(
    "arguments, status, cause",
    [
        (["--", "no-such-command"], 1, "no-such-command: command not found"),
        (["--", "/etc/passwd"], 1, "Permission denied"),
        (["-p", 2**22 + 1], 1, str(2**22 + 1)),
        (["-p", "12x"], 2, "'12x' is not a pid"),
        (["-F", "0", "true"], 2, "bad frequency"),
        (["-F", "fast", "true"], 2, "bad frequency"),
        (["-F", "99999999", "true"], 2, "bad frequency"),
        (["-d", "soon", "true"], 2, "--duration"),
        (["--unit", "no-such-unit"], 1, "no-such-unit is not running"),
        (["--cgroup", "no/such/group"], 1, "no cgroup"),
        (["--unwind", "magic", "true"], 2, "auto, fp or libunwind"),
        (["-p", 1, "--unit", "x"], 2, "only one of"),
        ([], 2, "nothing to record"),
    ],
)
def test_a_failed_start_says_why_and_destroys_nothing(tmp_path, arguments, status, cause):
    earlier = (ROOT / "tests" / "fixtures" / "version-1.tacho").read_bytes()
    (tmp_path / "capture.tacho").write_bytes(earlier)
    assert cause in tacho("record", *arguments, cwd=tmp_path, status=status).stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [earlier]


def test_an_unwritable_output_is_refused_before_the_command_runs(tmp_path):
    for output, cause in (("/dev/full", "No space left"), (tmp_path / "a/b", "No such file")):
        assert cause in tacho("record", "-o", output, "touch", tmp_path / "ran", status=1).stderr
    assert not (tmp_path / "ran").exists()


def test_a_disk_that_fills_up_costs_only_the_rest(shares, tmp_path):
    need_root("to mount a small file system")
    script = f"""
        mount -t tmpfs -o size=4k none . && cd "$PWD" || exit
        {TACHO} record -F 4000 -- sh -c '{shares} 1200; echo finished'
        echo "status $?" && {TACHO} info --json"""
    result = run("unshare", "--mount", "sh", "-c", script, cwd=tmp_path)
    assert "No space left on device" in result.stderr
    assert result.stdout.startswith("finished\nstatus 1\n") and '"cut"' in result.stdout


def test_an_ordinary_user_can_record_her_own_deleted_program(shares, tmp_path):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("this kernel lets no ordinary user sample")
    need_root("to become an ordinary user")
    folder = Path(run("mktemp", "-d").stdout.strip())
    try:
        for program in (TACHO, TACHO.parent / "tacho-worker", shares):
            shutil.copy(program, folder)
        shutil.chown(folder, 65534)
        script = "./shares 400 & until [ /proc/$!/exe -ef shares ]; do :; done; rm -f shares; wait"
        user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        run(*user, "./tacho", "record", "sh", "-c", script, cwd=folder)
        assert_reached_by(stacks(folder / "capture.tacho"), "main", "sixty")
    finally:
        shutil.rmtree(folder)


def test_a_capture_of_format_version_1_opens_whole():
    fixture = ROOT / "tests" / "fixtures" / "version-1.tacho"
    expected = fixture.with_suffix(".folded").read_text()
    assert tacho("export", fixture, "--format", "folded").stdout == expected
    assert info(fixture)["complete"]
    assert {event["type"] for event in events(fixture)} == {
        "sample",
        "mmap",
        "comm",
        "fork",
        "exit",
    }
