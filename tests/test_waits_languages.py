"""A waiting thread has its language's frames, whether its wait ends or not."""

import shutil
import subprocess
from pathlib import Path

import pytest
from bench.rig import wait_until
from harness import calls, is_whole, need, need_sampler, record, share, stacks, tacho
from interpreters import CONDA_PHPS, CONDA_PYTHONS, find_php, find_python, versions
from waiting import by_state, main_cause, wakes, within, woken_share

# Each naps briefly in `brief`, says that it is ready, and then reads its input in `stuck`.
SCRIPTS = {
    "python": """
import os, time
def brief(): time.sleep(0.02)
def stuck(): os.read(0, 1)
def handle():
    for _ in range(15): brief()
    print("ready", flush=True)
    stuck()
handle()""",
    "php": """
function brief() { usleep(20000); }
function stuck() { fread(fopen("php://stdin", "r"), 1); }
function handle() { for ($i = 0; $i < 15; $i++) brief(); echo "ready\\n"; stuck(); }
handle();""",
    "node": """
const fs = require("fs"), cell = new Int32Array(new SharedArrayBuffer(4));
function brief() { Atomics.wait(cell, 0, 0, 20); }
function stuck() { fs.readSync(0, Buffer.alloc(1)); }
function handle() { for (let i = 0; i < 15; i++) brief(); fs.writeSync(1, "ready\\n"); stuck(); }
handle();""",
}
CONVOY = """
import java.util.concurrent.CyclicBarrier;
public class Cache {
  static final Object lock = new Object();
  static final CyclicBarrier barrier = new CyclicBarrier(2);
  static void meet() { try { barrier.await(); } catch (Exception e) { throw new Error(e); } }
  static void rebuild() throws Exception { synchronized (lock) { meet(); Thread.sleep(20); } }
  static void get() { synchronized (lock) { lock.hashCode(); } }
  public static void main(String[] arguments) throws Exception {
    new Thread(() -> { for (int i = 0; i < 25; i++) { meet(); get(); meet(); } }).start();
    for (int i = 0; i < 25; i++) { rebuild(); meet(); }
    System.out.println("ready");
    System.in.read();
  }
}"""
RIVALS = """
import threading, time
def crunch():
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        for _ in range(9999): pass
threads = [threading.Thread(target=crunch) for _ in range(2)]
for thread in threads: thread.start()
for thread in threads: thread.join()
"""
BUILDS = [("python", "debian"), ("php", "debian"), ("node", None)] + [
    pytest.param(language, version, marks=pytest.mark.long)
    for language, others in (("python", CONDA_PYTHONS), ("php", CONDA_PHPS))
    for version in others
]


def make_command(language, version):
    if language == "python":
        return [find_python(version), "-c", SCRIPTS[language]]
    if language == "php":
        return [*find_php(version), "-r", SCRIPTS[language]]
    need_sampler("bpf")
    need("node")
    return [shutil.which("node"), "-e", SCRIPTS[language]]


def attach(folder, spawn, *command, target=None):
    """Records the program once it waits for its input."""
    program = spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert program.stdout.readline() == b"ready\n"
    wait_until(lambda: "pipe_read" in read_waits(program.pid))
    capture = folder / "attached.tacho"
    tacho("record", "--wall", *(target or ["-p", program.pid, "-d", "300ms"]), "-o", capture)
    return stacks(capture, "--frames", "language", "--state", "pipe")


def read_waits(pid):
    return "".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/wchan"))


@pytest.mark.parametrize("language, version", BUILDS)
def test_waits_that_end_and_one_that_does_not(tmp_path, spawn, language, version):
    command = make_command(language, version)
    capture = record(tmp_path, *command, flags=["--wall"], stdin=subprocess.DEVNULL)
    naps = within(stacks(capture, "--frames", "language", "--time", "wait"), "brief")
    assert naps.total() >= 100 and all(calls(stack, "handle", "brief") for stack in naps)

    stuck = attach(tmp_path, spawn, *command)
    assert share(stuck, lambda stack: is_whole(stack) and calls(stack, "handle", "stuck")) == 1


def test_an_interpreter_that_never_runs_is_found_in_a_cgroup(tmp_path, cgroup, spawn):
    enter = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup]
    command = [*enter, *make_command("python", "debian")]
    stuck = attach(tmp_path, spawn, *command, target=["--cgroup", cgroup, "-d", "2500ms"])
    assert share(stuck, lambda stack: calls(stack, "handle", "stuck")) >= 0.5


def test_a_convoy_in_java_names_the_holder(tmp_path, spawn):
    need_sampler("bpf")
    need("java", "javac")
    (tmp_path / "Cache.java").write_text(CONVOY)
    subprocess.run(["javac", tmp_path / "Cache.java"], check=True)
    command = ["java", "-cp", tmp_path, "Cache"]
    capture = record(tmp_path, *command, flags=["--wall"], stdin=subprocess.DEVNULL)
    assert main_cause(stacks(capture), "Cache.get") == "lock"
    assert (
        woken_share(wakes(capture), "Cache.get", lambda w: "Cache.rebuild" in w.waker_functions)
        > 0.5
    )
    assert share(attach(tmp_path, spawn, *command), lambda stack: "Cache.main" in stack) == 1


@pytest.mark.parametrize("version", versions("3.8", "3.13"))
def test_threads_that_fight_for_the_gil_are_explained(tmp_path, version):
    capture = record(tmp_path, find_python(version), "-c", RIVALS, flags=["--wall"])
    assert by_state(within(stacks(capture), "crunch"))["lock"] >= 100
    assert "GIL" in tacho("report", capture).stdout


@pytest.mark.long
def test_a_thread_that_is_blocked_at_the_exit_keeps_its_frames(tmp_path):
    script = """import queue, threading, time
threading.Thread(target=queue.Queue().get, daemon=True).start()
time.sleep(3)"""
    capture = record(tmp_path, find_python("debian"), "-c", script, flags=["--wall"])
    blocked = stacks(capture, "--frames", "language", "--state", "lock")
    assert share(blocked, lambda stack: "Queue.get" in stack) >= 0.9
