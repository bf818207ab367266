"""Code that is in no file: its bytes are read from the process, and only by its owner's worker."""

import contextlib
import os
import signal
from pathlib import Path
from subprocess import PIPE

import pytest
from advice import AS_NOBODY
from bench.rig import wait_until
from harness import (
    CANNOT_SAMPLE,
    PROGRAMS,
    TACHO,
    assert_reached_by,
    build,
    calls,
    is_whole,
    need,
    record,
    record_runtime,
    run,
    share,
    stacks,
    warnings_of,
)

CHAIN = ("run", "convolve", "outer_[j]", "inner_[j]")


def only(counts, leaf):
    return {stack: n for stack, n in counts.items() if stack[-1] == leaf}


def assert_mostly_reached_by(counts, *chain):
    """Code whose process has ended cannot be read any more, so a stack may be marked instead."""
    under = only(counts, chain[-1])
    assert sum(under.values()) > 100 and share(under, is_whole) > 0.97
    assert all(calls(stack, *chain) for stack in under if is_whole(stack))


@pytest.mark.parametrize("host", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_code_that_leaves_the_frame_pointer_alone(tmp_path, sampler, host):
    program = build(tmp_path / "generated", "generated.c", host)
    assert_mostly_reached_by(stacks(record_runtime(tmp_path, program, sampler=sampler)), *CHAIN)


def test_llvms_jit(tmp_path):
    need("clang", "lli")
    flags = ["-O2", "-S", "-emit-llvm", "-DNAME=alpha"]
    run("clang", *flags, "-o", tmp_path / "code.ll", PROGRAMS / "named.c")
    environment = os.environ | {"JITDUMPDIR": str(tmp_path)}
    capture = record(
        tmp_path, "lli", "--jit-kind=mcjit", tmp_path / "code.ll", 400, env=environment
    )
    assert_mostly_reached_by(stacks(capture), "main_[j]", "enter_[j]", "alpha_[j]")


def test_memory_that_is_closed_to_its_user_is_not_read(open_folder):
    program = build(open_folder / "generated", "generated.c", "-fno-omit-frame-pointer")
    capture = record_runtime(open_folder, *AS_NOBODY, program, "undumpable")
    found = warnings_of(capture)
    assert "a dumpable process" in found["code-unread"] and "is dumpable" in found["truncated"]
    assert not [s for s in stacks(capture) if is_whole(s) and calls(s, "run", "outer_[j]")]
    found = warnings_of(record_runtime(open_folder, *AS_NOBODY, program))
    assert not {"code-unread", "unknown-frames"} & set(found) and "dumpable" not in str(found)
    assert_mostly_reached_by(stacks(open_folder / "capture.tacho"), *CHAIN)


def readers_of_memory(recorder, pid):
    """The recorder's children that have the memory of PID open."""
    found = set()
    for children in Path(f"/proc/{recorder}/task").glob("*/children"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for child in children.read_text().split():
                links = {os.readlink(fd) for fd in Path(f"/proc/{child}/fd").iterdir()}
                found |= {child} if f"/proc/{pid}/mem" in links else set()
    return found


def test_a_worker_loses_the_memory_of_a_process_that_closes_it(open_folder, spawn):
    command = [*AS_NOBODY, build(open_folder / "generated", "generated.c"), "closes"]
    recorder = spawn(TACHO, "record", "--", *command, cwd=open_folder, stdout=PIPE)
    pid = int(recorder.stdout.readline())
    try:
        (worker,) = wait_until(lambda: readers_of_memory(recorder.pid, pid))
        os.kill(pid, signal.SIGUSR1)
        wait_until(lambda: not Path("/proc", worker).exists())
        assert not readers_of_memory(recorder.pid, pid)
    finally:
        os.kill(pid, signal.SIGKILL)
        Path(f"/tmp/perf-{pid}.map").unlink()
    recorder.communicate()


def test_text_that_was_copied_to_anonymous_pages(tmp_path, sampler):
    program = build(tmp_path / "moved-text", "moved-text.c")
    counts = stacks(record(tmp_path, program, sampler=sampler))
    assert_reached_by(counts, "main", "middle", "leaf", at_least=200)


def test_a_library_from_a_closed_memfd_without_privilege(open_folder):
    library = build(open_folder / "library", "memfd-library.c", "-DLIBRARY", "-shared", "-fPIC")
    program = build(open_folder / "program", "memfd-library.c")
    with open(library) as content:
        command = [*AS_NOBODY, "./tacho", "record", "--", program]
        result = run(*command, cwd=open_folder, stdin=content, status=None)
    if CANNOT_SAMPLE.search(result.stderr):
        pytest.skip(result.stderr.strip())
    assert_reached_by(stacks(open_folder / "capture.tacho"), "main", "in_library", at_least=200)
