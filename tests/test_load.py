"""Nothing is lost by default to huge stacks, a crowd of runnable threads or a dead mount."""

import time
from subprocess import PIPE

import pytest
from harness import (
    TACHO,
    assert_reached_by,
    build,
    events,
    info,
    need,
    need_root,
    record,
    stacks,
    tacho,
)
from one_file_mount import OneFileMount


@pytest.mark.parametrize("sampler", ["bpf"], indirect=True)
def test_rustc(tmp_path, sampler):
    """Its front end runs below one frame of 528 KiB."""
    need("rustc")
    item = "#[derive(Debug, Clone, PartialEq)] pub struct S{0} {{ pub a: Vec<String> }}\n"
    (tmp_path / "x.rs").write_text("".join(item.format(i) for i in range(600)))
    command = ["rustc", "--crate-type", "lib", "--emit", "metadata", "x.rs"]
    found = info(record(tmp_path, *command, flags=["--no-inline"], cwd=tmp_path))
    assert found["lost"] == 0 and found["samples"] > 100


@pytest.mark.parametrize("sampler", ["bpf"], indirect=True)
def test_a_huge_frame_that_comes_and_goes(tmp_path, sampler):
    """Its inside is left out of the copies, but not once other frames have taken its place."""
    capture = record(tmp_path, build(tmp_path / "huge-frame", "huge-frame.c"))
    counts = stacks(capture)

    # Until the gap is known, the ring holds only 17 copies, and a late reader has some cut short.
    cut = [event["truncated"] for event in events(capture) if event["type"] == "sample"][250:]
    assert sum(cut) < 0.02 * len(cut)
    whole = {stack: n for stack, n in counts.items() if "[truncated]" not in stack}
    assert_reached_by(whole, "main", "hold_huge_frame", "below_huge_frame", at_least=200)
    assert_reached_by(whole, "descend", "below_small_frames", at_least=50)


@pytest.mark.parametrize("sampler", ["bpf"], indirect=True)
def test_a_frame_that_is_larger_than_the_copy(tmp_path, sampler):
    """Stacks are cut until the worker has seen it."""
    program = build(tmp_path / "huge-frame", "huge-frame.c", "-DFRAME_KIB=3000")
    whole = {s: n for s, n in stacks(record(tmp_path, program)).items() if "[truncated]" not in s}
    assert_reached_by(whole, "main", "hold_huge_frame", "below_huge_frame", at_least=100)


@pytest.mark.parametrize("sampler", ["bpf"], indirect=True)
def test_2000_runnable_threads(tmp_path, sampler):
    """The scheduler shares the CPUs out by session. In ours, they would stall other tests."""
    need_root("to run ahead of them")
    program = build(tmp_path / "runnable", "runnable.c", "-pthread")
    options = {"flags": ["--no-inline"], "sampler": sampler, "start_new_session": True}
    found = info(record(tmp_path, program, 2000, **options))
    assert found["lost"] == 0 and found["samples"] > 3000


def test_a_mount_that_hangs_keeps_no_new_worker_from_starting(tmp_path, spawn):
    """The first user's program is too large to be copied, so tacho holds it open."""
    need_root("to mount, and to be two users")
    program = build(tmp_path / "named", "named.c", "-DNAME=alpha")
    mount = OneFileMount(program.read_bytes() + bytes(9 << 20), tmp_path / "hang")
    (tmp_path / "mount").mkdir()
    capture = tmp_path / "capture"
    # Only this process keeps /dev/fuse, so that its end frees whoever waits for the mount.
    setup = 'mount -i -t fuse -o "$0" none mount && echo >&2 && exec "$@" </dev/null'
    work = """mount/first 1500 && touch hang && setpriv --reuid 65534 /proc/self/fd/0 500 <named &&
        while test -e hang; do sleep 0.1; done"""
    with open(capture, "wb") as out:
        recorder = spawn(
            *["unshare", "--mount", "sh", "-c", setup, mount.options],
            *[TACHO, "record", "--no-inline", "-o", "/dev/stdout", "--", "sh", "-c", work],
            **dict(cwd=tmp_path, stdin=mount.fd, stdout=out, stderr=PIPE),
        )
    assert not recorder.stderr.readline().strip()
    mount.start()
    named = set()
    try:
        for _ in range(300):
            time.sleep(0.1)
            lines = tacho("export", "--format", "folded", capture, status=None).stdout.splitlines()
            named = {line.split(";")[0] for line in lines if ";alpha" in line}
            if len(named) == 2:
                break
    finally:
        mount.release()
        errors = recorder.communicate()[1]
    assert len(named) == 2, errors
