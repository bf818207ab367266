"""How `tacho record` ends: its samples are where it says, and it says what is missing."""

import os
import re
import subprocess
import sys

import pytest
from bench.rig import wait_until
from harness import TACHO, build, events, info, need_root, run, share, stacks, tacho
from service import Site


@pytest.fixture(scope="module")
def shares(tmp_path_factory):
    return build(tmp_path_factory.mktemp("programs") / "shares", "shares.c")


def notes(capture):
    return {note["key"]: note["text"] for note in info(capture)["notes"]}


def samples(capture):
    return [(e["time_ns"], e["tid"]) for e in events(capture) if e["type"] == "sample"]


class Session:
    """A recording of a shell, which runs one line after the other."""

    def __init__(self, spawn, folder, *flags, **options):
        script = 'while read -r line; do eval "$line" >/dev/null; echo done >&2; done'
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        self.process = spawn(TACHO, "record", *flags, "sh", "-c", script, cwd=folder, **pipes)
        self.said = ""
        self.run("true")

    def run(self, line):
        """Returns all that tacho has said so far."""
        print(line, file=self.process.stdin, flush=True)
        while (answer := self.process.stderr.readline()) != "done\n":
            assert answer, self.said
            self.said += answer
        return self.said

    def snapshot(self):
        before = self.said
        if self.run("kill -USR2 $PPID") == before:
            self.said += self.process.stderr.readline()
        return self.said.removeprefix(before)

    def end(self, status=0):
        message = self.process.communicate(timeout=120)[1]
        assert self.process.returncode == status, message
        return message


def test_every_snapshot_stays_and_the_file_is_the_newest_save(spawn, tmp_path, busy, shares):
    out = tmp_path / "stall.tacho"
    tacho("record", "-o", out, "true")
    earlier = out.read_bytes()
    session = Session(spawn, tmp_path, "--last", "1min", "-o", out.name)
    kept = {}
    for _ in range(3):
        session.run(f"{busy} 50")
        name = re.search(r"stall-\d{8}-\d{6}(-\d)?\.tacho", session.snapshot())[0]
        kept[name] = out.read_bytes()
    session.run(f"{shares} 100")
    session.end()
    assert len(kept) == 3 and share(stacks(out), lambda stack: "sixty" in stack) > 0
    assert all(share(stacks(tmp_path / name), lambda s: "handle" in s) > 0.5 for name in kept)
    out.unlink()
    found = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert found == {**kept, "stall.tacho.old": earlier}


def test_saves_into_one_stream_count_each_sample_once(spawn, tmp_path, busy):
    with (out := tmp_path / "out").open("wb") as stream:
        session = Session(spawn, tmp_path, "--last", "1min", "-o", "/dev/fd/1", stdout=stream)
    session.run(f"{busy} 100")
    session.snapshot()
    first = samples(out)
    session.run(f"{busy} 100")
    session.end()
    both = samples(out)
    assert 50 < len(first) < len(both) - 50 and len(set(both)) == len(both)
    assert set(first) < set(both) and os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("flags", [[], ["--last", "1min"]])
def test_a_second_writer_of_the_file_is_refused(spawn, tmp_path, busy, flags):
    (tmp_path / "link").symlink_to("capture.tacho")
    session = Session(spawn, tmp_path, *flags)
    session.run(f"{busy} 100")
    for second in (["record", "touch", "ran"], ["import", "-", "-o", "link"]):
        assert "another tacho" in tacho(*second, cwd=tmp_path, input="a 1\n", status=1).stderr
    session.end()
    assert sorted(os.listdir(tmp_path)) == ["capture.tacho", "link"]
    assert share(stacks(tmp_path / "link"), lambda stack: "handle" in stack) > 0.5


def test_of_recordings_that_start_together_at_most_one_runs(spawn, tmp_path):
    command = [TACHO, "record", "sh", "-c", "echo >>ran; cat"]
    all_of_them = [spawn(*command, cwd=tmp_path, stdin=subprocess.PIPE) for _ in range(4)]
    wait_until(lambda: sum(process.poll() == 1 for process in all_of_them) >= 3)
    for process in all_of_them:
        process.communicate()
    assert sorted(process.returncode for process in all_of_them) == [0, 1, 1, 1]
    assert (tmp_path / "ran").read_text() == "\n"


@pytest.mark.parametrize(
    "flags, mishap, status, place",
    [
        ([], "rm out/x.tacho", 0, "out/x.tacho"),
        ([], "mv out/x.tacho moved.tacho", 0, "moved.tacho"),
        ([], "rm -r out", 1, "x-*.tacho"),
        (["--last", "1min"], "rm -r out", 1, "x-*.tacho"),
    ],
)
def test_the_samples_outlive_their_file(tmp_path, busy, flags, mishap, status, place):
    (tmp_path / "out").mkdir()
    script = f"{busy} 50; until [ -e out/x.tacho -o $# != 0 ]; do sleep 0.01; done; {mishap}"
    command = ["sh", "-c", script, "sh", *flags]
    result = tacho("record", *flags, "-o", "out/x.tacho", *command, cwd=tmp_path, status=status)
    (capture,) = tmp_path.glob(place)
    assert str(capture.relative_to(tmp_path)) in result.stderr and info(capture)["complete"]
    assert sum(n for stack, n in stacks(capture).items() if "handle" in stack) > 25


def test_the_commands_output_stays_out_of_a_piped_capture(tmp_path, busy):
    result = tacho("record", "-o", "/dev/fd/1", busy, 100, text=False)
    (capture := tmp_path / "piped").write_bytes(result.stdout)
    assert result.stderr.startswith(b"ready\n") and b"ready\n" not in result.stdout
    assert info(capture)["complete"] and "damaged" not in notes(capture)
    mixed = {"capture_output": False, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    assert "damage" in tacho("record", "-o", "/dev/fd/1", "true", status=2, **mixed).stdout


def test_a_pipe_with_no_reader_is_a_failure(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as closed:
        options = {"capture_output": False, "stdout": closed, "stderr": subprocess.PIPE}
        assert (
            "Broken pipe" in tacho("record", "-o", "/dev/fd/1", "true", status=1, **options).stderr
        )


def test_a_command_that_the_duration_ends_is_said_to_be_unfinished(tmp_path):
    message = tacho("record", "-q", "-d", "100ms", "sleep", "100", cwd=tmp_path).stderr
    assert "sleep was ended with SIGTERM" in message
    assert tacho("record", "-q", "-d", "100s", "true", cwd=tmp_path).stderr == ""


@pytest.mark.parametrize("way", [[], ["--daemon"], ["--last", "1min"]])
def test_an_interrupted_command_did_not_run_to_its_end(tmp_path, busy, way):
    capture = tmp_path / "capture.tacho"
    with Site() as site:
        site.start()
        for ending, expected in (("exit", "target"), ("kill -INT 0", "stopped")):
            script = f"trap exit INT; {busy} 30; {ending}"
            words = site.command("record", *way, "-o", capture, "sh", "-c", script)
            run("env", "--default-signal", *words, env=site.environment, start_new_session=True)
            found = info(capture)
            assert found["inputs"][0]["meta"]["ended"] == expected
            assert found["complete"] and not found["notes"] and not found["gaps"]


def test_the_flight_recorder_saves_what_it_holds_when_tmpdir_fills(tmp_path, busy):
    need_root("to mount a small file system")
    (tmp_path / "small").mkdir()
    work = (
        f"{busy} 200; kill -USR2 $PPID; until [ -e w.tacho ]; do sleep 0.01; done; rm w*.tacho;"
        f"cat /dev/zero >small/fill; {busy} 1000"
    )
    script = f"""
        mount -t tmpfs -o size=256k none small || exit
        TMPDIR=$PWD/small {TACHO} record -F 5000 --last 1min -o w.tacho sh -c '{work}'"""
    result = run("unshare", "--mount", "sh", "-c", script, cwd=tmp_path, status=1)
    assert re.search(rf"{tmp_path}/small \(\$TMPDIR\).*No space.*saved in w.tacho", result.stderr)
    assert info(tmp_path / "w.tacho")["samples"] > 500 and "cut" in notes(tmp_path / "w.tacho")


@pytest.mark.parametrize("output", ["capture.tacho", "/dev/fd/1"])
@pytest.mark.parametrize("way", [[], ["--last", "1min"], ["--daemon"]])
def test_processes_that_the_command_leaves_running_are_named(tmp_path, way, output):
    # The job lives until the test closes its input.
    script = "exec 3<&0; cat <&3 >/dev/null 2>&1 & echo job $! >&2"
    reading, writing = os.pipe()
    with Site() as site, open(reading) as job_input, open(writing, "w"):
        site.start()
        words = site.command("record", *way, "-o", output, "sh", "-c", script)
        result = run(*words, cwd=tmp_path, stdin=job_input, env=site.environment, text=False)
    if output == "/dev/fd/1":
        (tmp_path / "capture.tacho").write_bytes(result.stdout)
    note = notes(tmp_path / "capture.tacho")["left-running"]
    assert f"(pid {int(result.stderr.split()[1])})" in note and note in result.stderr.decode()


def test_a_command_that_leaves_nothing_behind_gets_only_its_summary(tmp_path):
    message = tacho("record", "--user-only", "sh", "-c", "(:) & wait", cwd=tmp_path).stderr
    assert message.startswith("tacho: saved") and message.count("\n") == 1


@pytest.mark.parametrize("flags", [[], ["-q", "-o", "/dev/null"]])
def test_the_services_size_limit_is_said_to_have_ended_it(flags):
    # Each name is an event of the capture, and cannot be compressed.
    script = (
        "import os, time\n"
        "with open('/proc/self/comm', 'wb', 0) as name:\n"
        "    while name.write(os.urandom(7).hex().encode()): time.sleep(0.00005)"
    )
    with Site() as site:
        site.start("MaxRecordingSize=64K")
        target = site.spawn(sys.executable, "-c", script)
        result = site.tacho("record", "--daemon", *flags, "-p", target.pid, cwd=site.folder)
    assert "ended early, at its size limit" in result.stderr and "MaxRecordingSize" in result.stderr


@pytest.mark.parametrize("cause", ["MaxDuration", "tachod was stopped"])
def test_an_early_end_by_the_service_is_said_and_spares_the_command(tmp_path, spawn, cause):
    with Site() as site:
        site.start("MaxDuration=1s" if cause == "MaxDuration" else "")
        session = Session(spawn, tmp_path, "--daemon", env=site.environment)
        if cause != "MaxDuration":
            site.daemon.terminate()
        wait_until(lambda: cause in session.run("true"))
        assert "saved" in session.end()
    assert cause in notes(tmp_path / "capture.tacho")["ended-early"]
