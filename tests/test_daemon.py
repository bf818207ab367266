"""tachod's recordings, on a private session bus."""

import ast
import fcntl
import os
import signal
import socket
import subprocess
import time

import pytest
from bench.rig import wait_until
from gi.repository import GLib
from harness import BUILD, assert_reached_by, events, info, need, parse_folded, run, stacks
from service import NAME, PATH, PROPERTIES, Site, refused

CHAIN = ("main", "serve", "handle")


@pytest.fixture
def site():
    with Site() as site:
        yield site


def start_target(site, busy, mode="light"):
    """Returns the options that name a new, busy process."""
    process = site.spawn(busy, 60000, mode, stdout=subprocess.PIPE)
    process.stdout.readline()
    return f"'pids': <[uint32 {process.pid}]>", process


def await_samples(client, path, count=50):
    wait_until(lambda: client.properties(path)["Samples"] >= count)


def notes(capture):
    return {note["key"] for note in info(capture)["notes"]}


def test_gdbus_profiles_a_running_pid(site, busy):
    need("gdbus")
    site.start()
    target, _ = start_target(site, busy, "busy")
    command = ["gdbus", "call", "--session", "-d", NAME, "-o", PATH, "-m", f"{NAME}.Profile"]
    reply = run(*command, f"{{{target}, 'duration-ms': <600>}}", env=site.environment).stdout
    assert_reached_by(parse_folded(ast.literal_eval(reply)[0]), *CHAIN)


def test_bad_options_are_refused_with_the_cause(site, busy):
    client = site.start("MaxDuration=1h\nMaxFrequency=2000").connect()
    target, _ = start_target(site, busy)
    dead = site.spawn("true")
    dead.wait()
    for options, error, text in [
        (f"{target}, 'colour': <1>", "InvalidArgs", "unknown key 'colour'"),
        (f"{target}, 'frequency': <'fast'>", "InvalidArgs", "'frequency' takes"),
        (f"{target}, 'frequency': <-1>", "InvalidArgs", "'frequency' takes"),
        (f"{target}, 'frequency': <0>", "InvalidArgs", "at least 1 Hz"),
        (f"{target}, 'frequency': <2001>", "LimitsExceeded", "2000 Hz"),
        (f"{target}, 'duration-ms': <3600001>", "LimitsExceeded", "MaxDuration"),
        (f"{target}, 'max-bytes': <uint64 {1 << 63}>", "LimitsExceeded", "MaxRecordingSize"),
        (f"{target}, 'unwind': <'guess'>", "InvalidArgs", "auto, fp or libunwind"),
        (f"{target}, 'event': <'rain'>", "InvalidArgs", "rain"),
        (f"{target}, 'output': <handle 0>", "InvalidArgs", "no descriptor"),
        (f"{target}, {target}", "InvalidArgs", "twice"),
        (f"{target}, 'unit': <'tacho-absent'>", "InvalidArgs", "exactly one target"),
        ("'pids': <@au []>", "InvalidArgs", "'pids' takes"),
        (f"'pids': <[{dead.pid}]>", "NotFound", "no such process"),
        ("'cgroup': <'/tacho-absent'>", "NotFound", "tacho-absent"),
    ]:
        with refused(error, text):
            client.start(options)
    assert client.call("ListRecordings") == []
    assert "keeps no history" in site.tacho("report", "--since", "-5min", status=1).stderr


def test_a_recording_outlives_the_connection_that_started_it(site, busy):
    first = site.start().connect()
    path = first.start(start_target(site, busy, "busy")[0])
    first.connection.close_sync()
    client = site.connect()
    heard = client.collect_signals()
    await_samples(client, path)
    assert client.call("ListRecordings") == [path]
    assert client.call("Get", "('org.tacho.Recording1', 'State')", path, PROPERTIES) == "recording"
    [(name, own, total)] = client.call("Top", "(uint32 1,)", path)
    assert name == "handle" and 20 < own <= total
    early = client.save(path, site.folder / "early.tacho")
    assert "cut" not in notes(early)

    client.call("Stop", path=path)
    whole = client.save(path, site.folder / "whole.tacho")
    assert client.properties(path)["State"] == "finished"
    assert client.properties(path)["Samples"] == info(whole)["samples"] >= info(early)["samples"]
    assert_reached_by(stacks(whole), *CHAIN)
    assert heard == [(path, "")]
    client.call("Discard", path=path)
    with refused("UnknownObject"):
        client.call("Stop", path=path)


def test_the_number_and_the_lifetime_of_recordings_are_limited(site, busy):
    client = site.start("RecordingsPerUser=1").connect()
    target = start_target(site, busy)[0] + ", 'sampler': <'perf'>, 'inlines': <false>"
    paths = [client.start(target)]
    with refused("LimitsExceeded", "RecordingsPerUser"):
        client.start(target)
    for _ in range(3):
        client.call("Stop", path=paths[-1])
        paths.append(client.start(target))
    client.call("Stop", path=paths[-1])
    with refused("LimitsExceeded", "Discard"):
        client.start(target)

    client.call("Discard", path=paths.pop())
    site.reload("MaxDuration=1s\nKeepFinished=1s")
    client.start(f"{target}, 'max-bytes': <1>")
    wait_until(lambda: client.call("ListRecordings") == paths)


def test_a_vanished_caller_frees_its_place(site, busy):
    site.start("RecordingsPerUser=1")
    target, _ = start_target(site, busy)
    vanishing, client = site.connect(), site.connect()
    vanishing.send("Profile", f"({{{target}, 'duration-ms': <3600000>}},)")
    wait_until(lambda: "samples pid" in site.log.read_text())
    vanishing.connection.close_sync()

    def has_room():
        reply, _ = client.connection.send_message_with_reply_sync(
            client.message("StartRecording", f"({{{target}}},)"), 0, -1
        )
        return reply.get_error_name() is None

    wait_until(has_room)


def full_pipe():
    reading, writing = os.pipe()
    os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
    return open(reading, "rb"), open(writing, "wb")


def full_socket():
    reading, writing = socket.socketpair()
    with pytest.raises(BlockingIOError):
        while True:
            writing.send(bytes(65536), socket.MSG_DONTWAIT)
    return reading, writing


def test_outputs_that_nobody_reads_stall_nothing(site, busy):
    site.start()
    target, _ = start_target(site, busy, "busy")
    deaf, client = site.connect(), site.connect()
    pipe, pair = (
        [site.enter_context(end) for end in ends] for ends in (full_pipe(), full_socket())
    )
    path = deaf.start(f"{target}, 'output': <handle 0>", fd=pipe[1].fileno())
    for _, end in (pipe, pair):
        deaf.send("Save", "(handle 0,)", path, fd=end.fileno())
    await_samples(client, path)
    assert_reached_by(stacks(client.save(path, site.folder / "saved.tacho")), *CHAIN)
    client.call("Discard", path=path)
    site.stop()


def test_calls_in_progress_are_limited(site, busy):
    client = site.start().connect()
    path = client.start(start_target(site, busy)[0])
    for _ in range(31):
        client.send("Wait", path=path)
    for _ in range(50):  # A call that is answered no longer counts.
        assert client.call("ListRecordings") == [path]
    client.send("Wait", path=path)
    # GDBus keeps the order of the calls to one object, but not of those to two.
    with refused("LimitsExceeded", "calls in progress"):
        client.call("Wait", path=path)
    client.connection.close_sync()
    site.stop()


def test_an_output_must_be_something_that_stores_bytes(site, busy):
    client = site.start().connect()
    target, process = start_target(site, busy)
    path = client.start(f"{target}, 'duration-ms': <1>")
    for name, mode in [(f"/proc/{process.pid}/oom_score_adj", "wb"), (site.config, "rb")]:
        with open(name, mode) as out, refused("InvalidArgs", "must be a file"):
            client.call("Save", "(handle 0,)", path, fd=out.fileno())
    with refused("NoSpace", "No space left"):
        client.save(path, "/dev/full")


def test_record_goes_through_the_daemon(site, busy):
    site.start()
    capture = site.folder / "capture.tacho"
    script = f"{busy} 200; exit 7"
    site.tacho("record", "--daemon", "-o", capture, "--", "sh", "-c", script, status=7)
    assert_reached_by(stacks(capture), *CHAIN, at_least=100)
    assert {"mmap", "comm", "fork", "exit"} < {event["type"] for event in events(capture)}
    assert "cut" not in notes(capture)
    assert site.query_json("status")["recordings"] == 0

    site.tacho("record", "--daemon", "--last", "300ms", "-o", capture, "--", busy, 700)
    times = [event["time_ns"] for event in events(capture) if event["type"] == "sample"]
    assert 0 < max(times) - min(times) <= 300e6


def start_record(site, busy, *flags):
    """Returns `tacho record` and its file, once that has samples."""
    capture = site.folder / "capture.tacho"
    _, target = start_target(site, busy)
    command = site.command("record", *flags, "-o", capture, "-p", target.pid)
    recorder = site.spawn(*command, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: "handle" in site.tacho("report", capture, status=None).stdout)
    return recorder, capture


def test_sigterm_finishes_open_recordings(site, busy):
    recorder, capture = start_record(site.start(), busy, "--daemon")
    site.stop()
    assert recorder.wait(60) == 0
    assert "cut" not in notes(capture)
    assert "not running" in site.tacho("status", status=1).stderr


def test_sigterm_between_calls_is_a_clean_end(site):
    for _ in range(8):
        client = site.start().connect()
        site.daemon.terminate()
        with pytest.raises(GLib.Error):
            while True:
                client.call("ListRecordings")
        site.await_exit()


@pytest.mark.parametrize("victim", ["daemon", "client"])
def test_a_kill_costs_only_the_last_seconds(site, busy, victim):
    recorder, capture = start_record(site.start(), busy, "--daemon")
    killed_ns = time.time_ns()
    if victim == "daemon":
        site.kill()
        assert recorder.wait(60) == 1 and "tachod has gone away" in recorder.stderr.read()
    else:
        recorder.kill()
        wait_until(lambda: site.query_json("status")["recordings"] == 0)
    assert events(capture)[-1]["time_ns"] > killed_ns - 5e9


def test_a_second_daemon_is_refused_and_a_lost_bus_ends_the_first(site):
    site.start()
    second = run(BUILD / "tachod", "--session", env=site.environment, status=1)
    assert "another tachod" in second.stderr
    site.bus.send_signal(signal.SIGTERM)
    assert site.daemon.wait(60) == 1
    assert "the bus has gone away" in site.log.read_text()
