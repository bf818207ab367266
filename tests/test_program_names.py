"""Programs whose names agree in the 15 bytes that the kernel keeps.
The perf sampler is the harder case, since its samples do not tell how a program was started."""

import json
import shutil
import signal
import subprocess

import pytest
from harness import need, record, run, share, stacks, tacho
from perf_data import PerfData
from service import Site

CUT = "payment-service"
WORKER, GATEWAY = f"{CUT}-worker", f"{CUT}-gateway"
LOOP = "i=0; while [ $i -lt $1 ]; do i=$((i + 1)); done\n"


def names(capture, *filters):
    report = json.loads(tacho("report", capture, "--json", "--by", "comm", *filters).stdout)
    return {row["name"]: row["self"]["samples"] for row in report["groups"]}


def long_names(capture, *filters):
    return {name for name in names(capture, *filters) if name.startswith(CUT)}


def make(kind, path, busy):
    """Makes a program, and returns a command that keeps it busy for some tens of milliseconds.
    That lasts half a second, in which the perf sampler can ask /proc for its arguments."""
    if kind == "copy":
        shutil.copy(busy, path)
    elif kind == "link":
        path.symlink_to(shutil.copy(busy, path.with_name(f"{CUT}-all-in-one")))
    else:
        path.write_text(f"#!/bin/sh{' -e' if kind == 'script-with-option' else ''}\n{LOOP}$3 $4\n")
        path.chmod(0o755)
    decoy = f"{path.parent}/{CUT}-argument"
    return (
        f"{path} 50 light {decoy}"
        if kind in ("copy", "link")
        else f"{path} 30000 {decoy} sleep 0.5"
    )


def run_both(kind, folder, busy):
    return "".join(f"{make(kind, folder / name, busy)} & " for name in (WORKER, GATEWAY)) + "wait"


@pytest.mark.parametrize("kind", ["copy", "link", "script", "script-with-option"])
def test_two_programs_stay_two(tmp_path, busy, kind):
    script = run_both(kind, tmp_path, busy)
    capture = record(tmp_path, "sh", "-c", script, sampler="perf")
    assert long_names(capture) == long_names(capture, "--comm", CUT) == {WORKER, GATEWAY}
    assert long_names(capture, "--comm", "*-service") == {WORKER, GATEWAY}
    assert set(names(capture, "--comm", WORKER)) == {WORKER}
    assert {stack[0] for stack in stacks(capture, "--comm", "*-gateway")} == {GATEWAY}


def test_processes_of_a_millisecond(tmp_path, busy, sampler):
    for name in (WORKER, GATEWAY):
        shutil.copy(busy, tmp_path / name)
    script = f"for i in $(seq 60); do ./{WORKER} 0; ./{GATEWAY} 0; done"
    flags = ["-F", "9999"]
    found = names(record(tmp_path, "sh", "-c", script, cwd=tmp_path, flags=flags, sampler=sampler))
    assert min(found[WORKER], found[GATEWAY]) > 20 * found.get(CUT, 0)


@pytest.mark.parametrize(
    "kind, title", [("copy", None), ("link", None), ("script", None), ("copy", f"{WORKER}: idle 3")]
)
def test_a_process_that_ran_before(tmp_path, busy, spawn, kind, title):
    program = tmp_path / WORKER
    make(kind, program, busy)
    process = spawn(title or program, 10**9, executable=program, stdout=subprocess.DEVNULL)
    tacho("record", "-o", tmp_path / "c", "-p", process.pid, "-d", "300ms", "--sampler", "perf")
    assert long_names(tmp_path / "c") == {WORKER}


def test_a_name_is_not_taken_from_another_argument(tmp_path, busy, spawn, sampler):
    (tmp_path / WORKER).symlink_to(busy)
    process = spawn("other", 10**9, f"/etc/{GATEWAY}", executable=tmp_path / WORKER)
    tacho("record", "-o", tmp_path / "c", "-p", process.pid, "-d", "300ms", "--sampler", sampler)
    assert long_names(tmp_path / "c") == {WORKER if sampler == "bpf" else CUT}


def test_a_wrapper_keeps_its_name_apart_from_what_it_becomes(tmp_path, busy):
    name = f"{GATEWAY}-{'x' * 200}"
    wrapper = tmp_path / WORKER
    wrapper.write_text(f"#!/bin/sh\n{LOOP}exec {shutil.copy(busy, tmp_path / name)} 100\n")
    wrapper.chmod(0o755)
    capture = record(tmp_path, wrapper, 30000)
    assert long_names(capture) == {WORKER, name}
    assert set(names(capture, "--focus", "^handle$")) == {name}


@pytest.mark.parametrize("kind", ["copy", "link", "script"])
def test_the_history_names_programs_that_are_gone(busy, kind):
    with Site() as site:
        site.make_cgroup()
        if site.start("Frequency=499").query_json("status")["sampler"] != "bpf" and kind != "copy":
            pytest.skip("only the BPF sampler knows how a process that is gone was started")
        script = run_both(kind, site.folder, busy)
        site.daemon.send_signal(signal.SIGSTOP)
        try:
            assert site.work("sh", "-c", script).wait() == 0
        finally:
            site.daemon.send_signal(signal.SIGCONT)
        counts = site.history_stacks("--comm", CUT)
    for name in (WORKER, GATEWAY):
        assert share(counts, lambda stack: stack[0] == name) > 0.25


def test_perf_data_proves_a_name_only_by_the_programs_file(tmp_path):
    data = PerfData()
    records = []
    for pid, files in enumerate([[WORKER], [f"{GATEWAY} (deleted)"], ["dash", f"{CUT}.so"]], 1):
        records.append(data.comm(10 * pid, CUT, pid))
        for i, file in enumerate(files, 1):
            records.append(data.mmap(10 * pid + i, f"/none/{file}", 0x1000 * i, 0x1000, pid=pid))
        records.append(data.sample(10 * pid + 5, [0x1010], pid=pid))
    (tmp_path / "perf.data").write_bytes(data.file(*records))
    assert names(tmp_path / "perf.data") == {WORKER: 1, GATEWAY: 1, CUT: 1}


def test_perf_data_of_a_process_that_ran_before(tmp_path, busy, spawn):
    need("perf")
    process = spawn(shutil.copy(busy, tmp_path / WORKER), 10**9, stdout=subprocess.PIPE)
    process.stdout.readline()
    perf = ["perf", "record", "-N", "-e", "cpu-clock", "-o", tmp_path / "perf.data"]
    run(*perf, "-p", process.pid, "--", "sleep", "0.3")
    assert set(names(tmp_path / "perf.data")) == {WORKER}
