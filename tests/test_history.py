"""The history of a cgroup that each test makes for itself."""

import ctypes
import json
import os
import shlex
import shutil
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import known
import pytest
from bench.rig import wait_until
from harness import BUILD, ROOT, assert_reached_by, build, calls, info, run, share, stacks, tacho
from service import Site

FAST = "Frequency=499\n"
FOREVER = "MaxAge=36500d\n"


@pytest.fixture
def site():
    with Site() as site:
        site.make_cgroup()
        yield site


def burn(site, busy, unit, milliseconds=120):
    assert site.work(busy, milliseconds, unit=unit).wait() == 0


def units(site, *filters):
    """Those of the three units that have samples."""
    lines = site.tacho("dump", "--history", "--json", *filters).stdout
    return {name for name in ("first", "second", "third") if f"{name}.service" in lines}


def warnings(site):
    return {
        note["key"]: note["text"] for note in site.query_json("report", "--history")["warnings"]
    }


def segments(site):
    return sorted(site.history.iterdir())


def test_it_tells_what_ran_even_after_a_restart_and_an_upgrade(site, busy):
    program = shutil.copy(busy, site.folder / "server")
    burn(site.start(FAST), program, "first.service")
    status = site.query_json("status")
    assert (status["history"], status["frequency"], status["lost"]) == ("recording", 499, 0)
    assert status["samples"] > 30 and status["disk_bytes"] > 0 and status["memory_bytes"] > 0
    assert "at 499 Hz" in site.tacho("status").stdout
    site.stop()
    os.unlink(program)
    between = time.time()
    burn(site.start(FAST), busy, "second.service")

    assert_reached_by(site.history_stacks("--unit", "first"), "main", "serve", "handle")
    peak = site.tacho("history", "--unit", "first").stdout.split("The peak: ")[1]
    assert shlex.split(peak)[:5] == ["tacho", "--session", "report", "--unit", "first"]
    assert "handle" in site.tacho(*shlex.split(peak)[2:]).stdout
    assert units(site, "--since", f"@{between:.6f}") == {"second"}
    assert units(site, "--until", f"@{between:.6f}") == {"first"}
    assert len(site.query_json("report", "--since", "1 hour ago")["gaps"]) == 1
    assert not {"cut", "damaged"} & set(warnings(site))
    sent = site.connect().query(site.folder / "sent", f"'since-usec': <int64 {int(between * 1e6)}>")
    assert {stack[0] for stack in stacks(sent)} <= {"busy", "sh"}
    assert [path.stat().st_mode & 0o077 for path in (site.history, *segments(site))] == [0, 0, 0]


def test_a_kill_costs_only_the_last_seconds(site, busy):
    site.start(FAST).work(busy, 60000, "light")
    wait_until(lambda: "handle" in tacho("report", *segments(site), status=None).stdout)
    killed_ns = time.time_ns()
    site.kill()
    report = site.start().query_json("report", "--until", f"@{killed_ns / 1e9:.6f}")
    assert report["samples"] > 0 and report["end_ns"] > killed_ns - 5e9
    assert "cut" in warnings(site) and "damaged" not in warnings(site)


def test_a_unit_that_is_gone_before_the_daemon_looks_keeps_its_name(site, busy):
    unit = site.start(FAST).cgroup / "second.service"
    script = f"mkdir {unit}; sh -c 'echo $$ > {unit}/cgroup.procs; exec {busy} 30'; rmdir {unit}"
    site.daemon.send_signal(signal.SIGSTOP)
    try:
        assert site.work("sh", "-c", script).wait() == 0
    finally:
        site.daemon.send_signal(signal.SIGCONT)
    counts = site.history_stacks("--unit", "second", "--comm", "busy")
    assert_reached_by(counts, "main", "serve", "handle", at_least=5)


def test_a_query_finds_a_container_and_adds_inlined_frames(site, busy):
    program = build(site.folder / "server", "busy.c", "-g")
    burn(site.start(FAST), program, f"docker-{'a' * 64}.scope", 60)
    burn(site, busy, "first.service", 30)
    counts = site.history_stacks("--container", "a" * 12)
    assert {stack[0] for stack in counts} <= {"server", "sh"}
    assert share(counts, lambda stack: calls(stack, "serve", "handle")) > 0.5
    assert share(counts, lambda stack: "spin_ms_[i]" in stack) > 0.5
    assert "spin_ms_[i]" not in str(stacks(site.connect().query(site.folder / "stored")))


def test_damage_costs_only_that_segment(site, busy):
    for unit in ("first", "second", "third"):
        burn(site.start(FAST), busy, f"{unit}.service", 60)
        site.stop()
    first, second, _ = segments(site)
    first.write_bytes(bytes(first.stat().st_size))
    with open(second, "r+b") as file:
        file.seek(60)
        file.write(b"\xff" * 8)
    (site.history / "notes.txt").write_text("not the daemon's")
    assert units(site.start()) == {"second", "third"}
    texts = str(site.query_json("info", "--history")["notes"])
    assert first.name in texts and "damaged in 1 place" in texts
    assert (site.history / "notes.txt").exists()


def test_a_full_disk_is_reported_and_recording_resumes(site, busy):
    site.history.mkdir()
    if run("mount", "-t", "tmpfs", "-o", "size=1m", "none", site.history, status=None).returncode:
        pytest.skip("cannot mount a tmpfs")
    site.callback(run, "umount", site.history)
    burn(site.start(FAST), busy, "first.service")
    site.stop()
    site.start("Frequency=1000")
    run("cp", "/dev/zero", site.history / "filler", status=1)
    worker = site.work(busy, 60000, unit="second.service")
    wait_until(lambda: site.query_json("status")["history"] == "interrupted")
    worker.kill()
    assert "No space left" in site.tacho("status").stdout
    site.environment["TMPDIR"] = str(site.history)
    assert "No space left" in warnings(site)["interrupted"]

    (site.history / "filler").unlink()
    wait_until(lambda: site.query_json("status")["history"] == "recording")
    burn(site, busy, "third.service")
    assert {"first", "third"} <= units(site)
    assert site.query_json("status")["lost"] > 0
    assert "interrupted" in site.log.read_text() and "resumed" in site.log.read_text()


def test_a_removed_folder_is_made_again(site, busy):
    site.start(FAST)
    shutil.rmtree(site.history)
    assert site.query_json("status")["segments"] == 1
    burn(site, busy, "first.service")
    assert units(site) == {"first"}


def plant(site, serial, lines):
    """Leaves a segment as a daemon that died would have. Its times are in November 2023."""
    site.history.mkdir(exist_ok=True)
    known.write(site.history / f"{serial:010}-open.tacho", lines)


def test_queries_are_right_after_the_clock_stepped_back(site):
    hour = 3600_000
    late = known.samples(2 * hour, known.SERVER, ("main", "late"), 100)
    early = known.samples(0, known.SERVER, ("main", "early"), 200)
    plant(site, 1, [*late, "gap", *early])
    plant(site, 2, known.samples(hour, known.BACKUP, ("main", "middle"), 300))
    site.start(FOREVER)

    def leaves(since, until):
        range = ["--since", f"@{1700000000 + since}", "--until", f"@{1700000000 + until}"]
        return {stack[-1]: n for stack, n in site.history_stacks(*range).items()}

    assert leaves(0, 60) == {"early": 200}
    assert leaves(3000, 4000) == {"middle": 300}
    assert leaves(3000, 8000) == {"middle": 300, "late": 100}
    assert leaves(0, 8000) == {"early": 200, "middle": 300, "late": 100}


def test_a_history_of_format_version_1_opens_whole(site):
    """The fixture is never written anew: a sealed segment, and one that a kill cut short."""
    shutil.copytree(ROOT / "tests" / "fixtures" / "history-1", site.history)
    site.start(FOREVER)
    server = {("server", "main", "parse"): 30, ("server", "main", "read", "vfs_read_[k]"): 10}
    backup = {("backup", "main", "compress"): 20}
    assert site.history_stacks() == server | backup
    assert site.history_stacks("--until", "2023-11-14T23:00:00Z") == server
    assert site.history_stacks("--since", "2023-11-14T23:00:00Z") == backup
    assert site.history_stacks("--unit", "backup") == backup
    assert stacks(site.connect().query(site.folder / "hers", "'uid': <1000>")) == {
        ("server", "main", "parse"): 30,
        ("server", "main", "read"): 10,
    }
    assert "cut" in warnings(site) and "damaged" not in warnings(site)


def test_segments_can_be_copied_in_while_it_runs(site, busy):
    burn(site.start(FAST + FOREVER), busy, "first.service", 30)
    plant(site, 50, known.samples(0, known.SERVER, ("main",), 10))
    site.reload(FAST + FOREVER)
    assert site.query_json("status")["oldest_ns"] == 1700000000 * 10**9
    site.stop()
    assert not [path for path in segments(site) if "open" in path.name]


def test_reloading_applies_the_bounds_unless_a_line_is_bad(site):
    for serial in range(1, 21):
        plant(site, serial, known.samples(1000 * serial, known.SERVER, ("main",), 10))
    site.start(FOREVER + "Frequency=23")
    site.reload("MaxAge=1d\n\nFrequency=often\n")
    assert "tachod.conf:3: Frequency: 'often'" in site.log.read_text()
    status = site.query_json("status")
    assert (status["frequency"], status["segments"]) == (23, 21)

    site.reload(FOREVER + "MaxSize=64K\nFrequency=29")
    status = site.query_json("status")
    assert status["frequency"] == 29 and 32768 < status["disk_bytes"] <= 65536
    assert any(path.name.startswith("0000000020") for path in segments(site))
    site.reload("MaxAge=1d")
    assert site.query_json("status")["oldest_ns"] > time.time_ns() - 3600e9
    site.reload("Enabled=no")
    assert site.query_json("status")["history"] == "off"


@contextmanager
def frozen_thread(pid, name):
    """Stops one thread of a process, as a debugger does."""
    seize, interrupt, detach, any_child = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None).ptrace
    ptrace.argtypes = [ctypes.c_long] * 4
    names = Path(f"/proc/{pid}/task").glob("*/comm")
    resume, poll, restart_syscall = 7, "7", "219"
    [tid] = [int(path.parent.name) for path in names if path.read_text().strip() == name]
    if ptrace(seize, tid, 0, 0) != 0:
        pytest.skip("ptrace is not allowed")
    # Anywhere but asleep in poll, it could hold a lock that other threads need, such as malloc's.
    while True:
        ptrace(interrupt, tid, 0, 0)
        os.waitpid(tid, any_child)
        if Path(f"/proc/{tid}/syscall").read_text().split()[0] in (poll, restart_syscall):
            break
        ptrace(resume, tid, 0, 0)
        time.sleep(0.001)
    try:
        yield
    finally:
        ptrace(detach, tid, 0, 0)


def test_the_watchdog_is_fed_only_while_sampling_moves(site):
    client = site.start(WATCHDOG_USEC="200000").connect()
    for _ in range(2):  # Only the second proves that the thread has run, and so has its name.
        site.await_notice("WATCHDOG=1")
    with frozen_thread(site.daemon.pid, "tacho-pipeline"):
        site.notices.settimeout(0.5)
        with pytest.raises(TimeoutError):
            for _ in range(1000):
                site.await_notice("WATCHDOG=1")
        assert client.call("ListRecordings") == []
    site.notices.settimeout(60)
    site.await_notice("WATCHDOG=1")
    site.daemon.send_signal(signal.SIGTERM)
    site.await_notice("STOPPING=1")
    assert site.daemon.wait(60) == 0


def test_the_timeline_finds_the_top_unit_and_the_gap(tmp_path):
    capture = known.service(tmp_path)
    timeline = tacho("history", capture, "--json").stdout
    rows = json.loads(timeline)["intervals"]
    assert [row["samples"] for row in rows] == [1000, 1000, 0, 1000]
    assert [row["top"] and row["top"]["name"] for row in rows] == [
        "web.service",
        "web.service",
        None,
        "backup.service",
    ]
    assert rows[2]["cpus"] is None and rows[0]["cpus"] == pytest.approx(1)
    assert sum(row["samples"] for row in rows) == info(capture)["samples"]
    assert "not recorded" in tacho("history", capture).stdout
    assert "whole seconds" in tacho("history", capture, "--interval", "0", status=2).stderr


def check_config(folder, text, status=0):
    (folder / "tachod.conf").write_bytes(text)
    result = run(
        BUILD / "tachod", "--check-config", "--config", folder / "tachod.conf", status=status
    )
    return result.stderr if status else result.stdout


def test_settings_take_the_values_of_systemd(site, busy, tmp_path):
    defaults = check_config(tmp_path, b"")
    emptied = b"".join(
        line.split(b"=")[0] + b"=\n" for line in defaults.encode().split(b"\n") if b"=" in line
    )
    assert check_config(tmp_path, b"KeepFree=1G\nMaxAge=1h\nFrequency=7\n" + emptied) == defaults
    text = "KeepFree=1%\nMaxAge=infinity\nMaxSize=infinity\nMaxDuration=infinity\n"
    shown = check_config(tmp_path, text.encode())
    assert {"KeepFree=1%", "MaxAge=36500 d", "MaxSize=infinity"} < set(shown.splitlines())
    assert check_config(tmp_path, shown.encode()) == shown

    burn(site.start(FAST + text), busy, "first.service")
    assert_reached_by(site.history_stacks(), "main", "serve", "handle")
    assert "of no limit" in site.tacho("status").stdout


def test_settings_are_read_as_people_write_them(tmp_path):
    defaults = check_config(tmp_path, b"")
    shipped = (ROOT / "data" / "tachod.conf").read_bytes()
    assert (
        check_config(tmp_path, shipped.replace(b"\n#", b"\n").replace(b"\n ", b"\n#")) == defaults
    )
    text = b'\xef\xbb\xbf[history]\r\n  maxsize = "2 GiB" # plenty\r\n; note\r\nMaxAge=1 week'
    assert {"MaxSize=2.0 GiB", "MaxAge=7 d"} < set(check_config(tmp_path, text).splitlines())
    for line, why in [
        (b"MaxAge=14", "needs a unit"),
        (b"MaxSize=1,5G", "not a size"),
        (b"MaxSize=1K", "less than 64"),
        (b"MaxUserShare=0.5", "not a whole percentage"),
        (b"MaxUserShare=101%", "from 1% to 100%"),
        (b"KeepFree=101%", "from 0% to 100%"),
        (b"KeepFree=%", "not a whole percentage"),
        (b"Frequency=0", "from 1 to 1000"),
        (b"MaxSzie=1G", "no setting 'MaxSzie'"),
        (b"Directory=history", "absolute"),
        (b"[Histroy]", "not KEY=VALUE"),
    ]:
        message = check_config(tmp_path, b"# settings\n" + line, status=2)
        assert "tachod.conf:2: " in message and why in message
