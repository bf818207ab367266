"""A waiting thread has its language's frames, whether its wait ends or not. How soon a runtime is
recognised depends on the machine's load, so most of these record until they have seen enough."""

import shutil
import subprocess

import pytest
from bench.rig import wait_until
from harness import (
    TACHO,
    calls,
    is_whole,
    need,
    need_sampler,
    parse_folded,
    record,
    run,
    share,
    stacks,
    tacho,
)
from interpreters import CONDA_PHPS, CONDA_PYTHONS, find_php, find_python, versions
from waiting import by_state, main_cause, wakes, within, woken_share

# They end in a call of `brief`, which naps again and again, or of `stuck`, which reads the input.
SCRIPTS = {
    "python": """
import os, time
def brief(): time.sleep(0.02)
def stuck(): os.read(0, 1)
def handle():
    while True: SCENE()
handle()""",
    "php": """
function brief() { usleep(20000); }
function stuck() { fread(fopen("php://stdin", "r"), 1); }
function handle() { while (true) SCENE(); }
handle();""",
    "node": """
const fs = require("fs"), cell = new Int32Array(new SharedArrayBuffer(4));
function brief() { Atomics.wait(cell, 0, 0, 20); }
function stuck() { fs.readSync(0, Buffer.alloc(1)); }
function handle() { for (;;) SCENE(); }
handle();""",
}
CONVOY = """
import java.util.concurrent.CyclicBarrier;
public class Cache {
  static final Object lock = new Object();
  static final CyclicBarrier barrier = new CyclicBarrier(2);
  static void meet() { try { barrier.await(); } catch (Exception e) { throw new Error(e); } }
  static void nap() { try { Thread.sleep(50); } catch (Exception e) { throw new Error(e); } }
  static void rebuild() { synchronized (lock) { meet(); nap(); } }
  static void get() { synchronized (lock) { lock.hashCode(); } }
  public static void main(String[] arguments) throws Exception {
    new Thread(() -> { while (true) { meet(); get(); meet(); } }).start();
    new Thread(() -> { while (true) { rebuild(); meet(); } }).start();
    System.in.read();
  }
}"""
RIVALS = """
import threading
def crunch():
    while True: pass
threading.Thread(target=crunch).start()
crunch()"""
BUILDS = [("python", "debian"), ("php", "debian"), ("node", None)] + [
    pytest.param(language, version, marks=pytest.mark.long)
    for language, others in (("python", CONDA_PYTHONS), ("php", CONDA_PHPS))
    for version in others
]
WAITS = ["--frames", "language", "--time", "wait"]


def make_command(language, version, scene):
    script = SCRIPTS[language].replace("SCENE", scene)
    if language == "python":
        return [find_python(version), "-c", script]
    if language == "php":
        return [*find_php(version), "-r", script]
    need_sampler("bpf")
    need("node")
    return [shutil.which("node"), "-e", script]


def start_stuck(spawn, *command):
    """Returns its pid once it waits for its input."""
    pid = spawn(*command, stdin=subprocess.PIPE).pid
    wait_until(
        lambda: "pipe_read" in run("sh", "-c", f"cat /proc/{pid}/task/*/wchan", status=None).stdout
    )
    return pid


def record_until(folder, spawn, function, *target):
    """Records until FUNCTION has waited for 300 ms."""
    capture = folder / "capture.tacho"
    recorder = spawn(TACHO, "record", "-q", "--wall", "-o", capture, *target)

    def count():
        said = tacho("export", "--format", "folded", capture, *WAITS, status=None).stdout
        return within(parse_folded(said), function).total()

    wait_until(lambda: count() >= 300)
    recorder.terminate()
    assert recorder.wait() == 0
    return capture


def assert_called_by_handle(capture, function):
    found = within(stacks(capture, *WAITS), function)
    assert share(found, lambda stack: is_whole(stack) and calls(stack, "handle", function)) >= 0.8


@pytest.mark.parametrize("language, version", BUILDS)
def test_waits_that_end(tmp_path, spawn, language, version):
    pid = spawn(*make_command(language, version, "brief")).pid
    assert_called_by_handle(record_until(tmp_path, spawn, "brief", "-p", pid), "brief")


@pytest.mark.parametrize("language, version", BUILDS)
def test_a_wait_that_began_before_and_never_ends(tmp_path, spawn, language, version):
    pid = start_stuck(spawn, *make_command(language, version, "stuck"))
    assert_called_by_handle(record_until(tmp_path, spawn, "stuck", "-p", pid), "stuck")


def test_an_interpreter_that_never_runs_is_found_in_a_cgroup(tmp_path, cgroup, spawn):
    enter = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup]
    start_stuck(spawn, *enter, *make_command("python", "debian", "stuck"))
    assert_called_by_handle(record_until(tmp_path, spawn, "stuck", "--cgroup", cgroup), "stuck")


@pytest.mark.long
def test_a_second_is_enough_for_a_hang(tmp_path, spawn):
    pid = start_stuck(spawn, *make_command("python", "debian", "stuck"))
    tacho("record", "--wall", "-p", pid, "-d", "1s", cwd=tmp_path)
    assert share(stacks(tmp_path / "capture.tacho", *WAITS), lambda stack: "stuck" in stack) == 1


def test_a_convoy_in_java_names_the_holder(tmp_path, spawn):
    need_sampler("bpf")
    need("java", "javac")
    (tmp_path / "Cache.java").write_text(CONVOY)
    subprocess.run(["javac", tmp_path / "Cache.java"], check=True)
    pid = start_stuck(spawn, "java", "-XX:-UsePerfData", "-cp", tmp_path, "Cache")
    capture = record_until(tmp_path, spawn, "Cache.get", "-p", pid)
    counts, found = stacks(capture), wakes(capture)
    assert main_cause(counts, "Cache.get") == "lock"
    assert woken_share(found, "Cache.get", lambda w: "Cache.rebuild" in w.waker_functions) > 0.5
    assert main_cause(counts, "Cache.main") == "pipe"


@pytest.mark.parametrize("version", versions("3.8", "3.13"))
def test_threads_that_fight_for_the_gil_are_explained(tmp_path, spawn, version):
    pid = spawn(find_python(version), "-c", RIVALS).pid
    capture = record_until(tmp_path, spawn, "crunch", "-p", pid)
    assert by_state(within(stacks(capture), "[GIL]"))["lock"] > 0
    assert "GIL" in tacho("report", capture, "--state", "lock").stdout


@pytest.mark.long
def test_a_thread_that_is_blocked_at_the_exit_keeps_its_frames(tmp_path):
    script = """import queue, threading, time
threading.Thread(target=queue.Queue().get, daemon=True).start()
time.sleep(3)"""
    capture = record(tmp_path, find_python("debian"), "-c", script, flags=["--wall"])
    blocked = stacks(capture, "--frames", "language", "--state", "lock")
    assert share(blocked, lambda stack: "Queue.get" in stack) >= 0.9
