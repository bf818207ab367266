"""A profile with few samples or none says why, and its remedy brings them."""

import os
import re
import signal
import subprocess
import time

import known
import pytest
from bench.rig import wait_until
from harness import TACHO, build, events, info, need, need_root, record, run, tacho, warnings_of
from service import Site

QUICK = ["--no-inline"]


def test_a_server_whose_workers_already_run(tmp_path, busy, cgroup, spawn):
    script = f"echo $$ >{cgroup}/cgroup.procs; setpriv --pdeathsig KILL {busy} 100000 & wait"
    server = spawn("sh", "-c", script, stdout=subprocess.PIPE)
    server.stdout.readline()
    worker = int(run("pgrep", "-P", server.pid).stdout)
    capture = tmp_path / "capture.tacho"

    def attempt(ticks, *target):
        """Records until the worker has used that many hundredths of a second."""
        script = f"""ticks() {{ cut -d' ' -f14 /proc/{worker}/stat; }}; end=$(($(ticks) + {ticks}))
            until [ $(ticks) -ge $end ]; do sleep 0.02; done"""
        return tacho("record", *QUICK, "-o", capture, *target, "--", "sh", "-c", script).stderr

    said = attempt(10, "-p", server.pid)
    found = warnings_of(capture)
    assert found["earlier-children"] in said and "too little" not in said
    assert not re.search("off the CPU|too little| -F", str(found))
    for target in (
        re.search(r"(-p) ([\d,]+)$", found["earlier-children"]).groups(),
        ["--cgroup", cgroup],
    ):
        attempt(3, *target)
        assert not {"earlier-children", "no-samples"} & set(warnings_of(capture))
        assert worker in {event["pid"] for event in events(capture) if event["type"] == "sample"}
    os.kill(worker, signal.SIGKILL)
    server.wait()


def test_idle_children_are_not_worth_a_word(tmp_path, spawn):
    server = spawn("sh", "-c", "setpriv --pdeathsig KILL sleep 100 & echo; wait", stdout=-1)
    server.stdout.readline()
    tacho("record", *QUICK, "-o", tmp_path / "c", "-p", server.pid, "-d", "300ms")
    found = warnings_of(tmp_path / "c")
    assert "earlier-children" not in found and "off the CPU" in str(found)


def test_a_program_that_waits(tmp_path, busy):
    capture = record(tmp_path, busy, 40, "light", flags=QUICK)
    found, totals = warnings_of(capture), info(capture)
    number, unit = re.search(r"off the CPU for ([\d.]+) (m?s) of", found["waiting"]).groups()
    waited_ns = float(number) * {"ms": 1e6, "s": 1e9}[unit]
    assert waited_ns == pytest.approx(totals["recorded_ns"] - totals["weight"], rel=0.05)
    assert waited_ns > 8 * 45e6 and "-F" not in str(found) and "--wall" in found["waiting"]


def test_a_short_recording(tmp_path, busy):
    said = warnings_of(record(tmp_path, busy, 60, flags=[*QUICK, "-F", 9]))
    assert "record for longer, or raise the rate with -F" in str(said)
    assert "few-samples" not in warnings_of(record(tmp_path, busy, 60, flags=[*QUICK, "-F", 4000]))


def test_a_short_perf_data(tmp_path, busy):
    need("perf")

    def attempt(rate):
        flags = ["-q", "-N", "--no-bpf-event", "-F", rate, "-o", tmp_path / "data"]
        run("perf", "record", *flags, busy, 60)
        return warnings_of(tmp_path / "data").get("few-samples")

    assert attempt(199).endswith("'perf record -F'") and not attempt(4000)


def test_the_history(busy):
    with Site() as site:
        site.make_cgroup()

        def attempt(unit):
            assert site.work(busy, 150, unit=unit).wait() == 0
            report = site.query_json("report", "--since", "now-5m", "--unit", unit)
            return {note["key"]: note["text"] for note in report["warnings"]}.get("few-samples")

        site.start("Frequency=99")
        assert attempt("a.service").endswith(
            "longer time range, or raise Frequency= in tachod.conf"
        )
        site.reload("Frequency=1000")
        wait_until(lambda: site.query_json("status")["frequency"] == 1000)
        assert not attempt("b.service")


def test_lost_samples(tmp_path, busy):
    def attempt(rate):
        script = f"kill -STOP $PPID; {busy} 150; kill -CONT $PPID"
        flags = [*QUICK, "-F", rate]
        return warnings_of(record(tmp_path, "sh", "-c", script, flags=flags, sampler="perf"))

    assert attempt(5000)["lost"].endswith("lower the rate with -F")
    assert "lost" not in attempt(49)


def test_a_capture_that_is_cut_before_its_first_samples(tmp_path, busy):
    capture = record(tmp_path, busy, 20, flags=QUICK)
    data = capture.read_bytes()
    (tmp_path / "copy").write_bytes(data[: data.index(b"TCHK\x03\0") + 10])
    found = warnings_of(tmp_path / "copy")
    assert found["no-samples"].endswith("the input ends before the first were written")
    assert "let its recording end, or copy it again" in found["cut"]
    assert not {"cut", "no-samples"} & set(warnings_of(capture))


def test_a_command_that_leaves_its_work_to_a_child(tmp_path, busy):
    """The child's input stays open until the recording has ended."""
    reading, writing = os.pipe()
    script = f"exec 3<&0; (cat <&3; {busy} 20) >/dev/null 2>&1 &"
    with open(reading) as job_input, open(writing, "w"):
        found = warnings_of(record(tmp_path, "sh", "-c", script, flags=QUICK, stdin=job_input))
    assert "make it wait" in found["left-running"] and "off the CPU" not in str(found)
    found = warnings_of(record(tmp_path, "sh", "-c", f"{script} wait", flags=QUICK, input=""))
    assert not {"left-running", "no-samples"} & set(found)


def test_a_disk_that_is_full_before_the_first_samples(tmp_path, busy):
    need_root("to mount a small file system")
    (tmp_path / "disk").mkdir()
    script = f"""mount -t tmpfs -o size=4k none disk || exit
        {TACHO} record -o disk/c -F 19000 -- sh -c 'seq 30 | xargs -I. {busy} 5'; cp disk/c full"""
    said = run("unshare", "--mount", "sh", "-c", script, cwd=tmp_path).stderr
    found = warnings_of(tmp_path / "full")
    assert "ends before the first" in found["no-samples"]
    assert "No space left" in said and "after a kill or a full disk" in found["cut"]
    assert not re.search("too little|off the CPU| -F", said + str(found))


def test_a_time_of_day_that_has_not_come_yet(tmp_path):
    """In the zone that is chosen here it is about 9 in the morning."""
    now = int(time.time())
    hours = (9 - now // 3600 + 12) % 24 - 12
    zone = {**os.environ, "TZ": f"Etc/GMT{-hours:+d}"}
    midnight = now - (now + hours * 3600) % 86400
    start_ms = (midnight - 8 * 60 - known.START_SECONDS) * 1000
    capture = known.write(tmp_path / "c", known.samples(start_ms, known.SERVER, ("main",), 200))

    said = warnings_of(capture, "--since", "23:50", "--until", "23:55", env=zone)["no-samples"]
    assert "lies in the future" in said
    since = re.search(r"--since '(yesterday .*)'", said)[1]
    found = warnings_of(capture, "--since", since, "--until", "yesterday 23:55", env=zone)
    assert "no-samples" not in found
    assert "has not come yet" in tacho("history", capture, "--since", "23:50", env=zone).stdout


def test_page_faults_are_not_bytes_held(tmp_path):
    program = build(tmp_path / "events", "events.c")
    capture = record(tmp_path, program, flags=[*QUICK, "-e", "page-faults"])
    assert "not bytes held" in warnings_of(capture)["page-faults"]
    assert "page-faults" not in warnings_of(record(tmp_path, "true"))
