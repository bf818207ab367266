"""Right names through every turn of a process's life, and whatever happens to its files."""

import os
import resource
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import (
    TACHO,
    assert_reached_by,
    build,
    events,
    info,
    is_whole,
    need,
    need_root,
    real_frames,
    record,
    run,
    share,
    stacks,
)

NO_INLINE = ["--no-inline"]
NO_MAP_FILES = ["setpriv", "--bounding-set", "-sys_admin,-checkpoint_restore"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    made = {"lives": build(folder / "lives", "lives.c", "-pthread")}
    for name in ("alpha", "omega"):
        made[name] = build(folder / name, "named.c", f"-DNAME={name}", "-no-pie")
        library = ["-shared", "-fPIC", "-fno-plt", f"-DNAME={name}"]
        made[f"lib{name}"] = build(folder / f"lib{name}.so", "named.c", *library)
    return SimpleNamespace(**made)


@pytest.fixture
def profile(tmp_path, sampler):
    def record_stacks(*command, **options):
        return stacks(record(tmp_path, *command, flags=NO_INLINE, sampler=sampler, **options))

    return record_stacks


def functions(counts):
    return {frame for stack in counts for frame in real_frames(stack)}


def assert_only_alpha_ran(counts):
    assert_reached_by(counts, "main", "enter", "alpha")
    assert "omega" not in functions(counts)


def attach(tmp_path, process, sampler, *prefix):
    """Records a spinning process for as long as it takes to get enough samples."""
    capture = tmp_path / "attached.tacho"
    for duration in ("0.2", "1", "5"):
        arguments = ["--sampler", sampler, "-p", process.pid, "-d", duration, "-o", capture]
        run(*prefix, TACHO, "record", *NO_INLINE, *arguments)
        if info(capture)["samples"] >= 30:
            break
    return capture


def test_fork_without_exec(built, profile):
    counts = profile(built.lives, "fork")
    assert_reached_by(counts, "main", "in_parent")
    assert_reached_by(counts, "main", "in_child")


def test_the_main_thread_exits_first(built, profile):
    counts = profile(built.lives, "main-exits", 80)
    assert_reached_by(counts, "outlive_main", "in_child")
    assert {stack[0] for stack in counts if "in_child" in stack} == {"survivor"}


def test_attaching_after_the_main_thread_has_exited(built, tmp_path, sampler, spawn):
    process = spawn(built.lives, "main-exits", 100000)
    while " Z " not in Path(f"/proc/{process.pid}/stat").read_text():
        time.sleep(0.01)
    assert_reached_by(stacks(attach(tmp_path, process, sampler)), "outlive_main", "in_child")


def test_a_thread_calls_exec(built, profile):
    counts = profile(built.lives, "thread-execs", built.alpha, 80)
    assert_reached_by(counts, "exec_from_thread", "in_child")
    assert_only_alpha_ran(counts)
    assert {stack[0] for stack in counts if "alpha" in stack[1:]} == {"alpha"}


def test_setuid_exec(built, tmp_path, profile):
    need_root("to make a setuid program")
    program = shutil.copy(built.alpha, tmp_path / "setuid")
    os.chown(program, 65534, -1)
    os.chmod(program, 0o4755)
    assert_only_alpha_ran(profile("sh", "-c", f"{program} 400; true"))


def test_a_pid_is_reused(built, tmp_path, profile):
    need_root("to choose a pid")
    counts = profile(built.lives, "reuse-pid", built.alpha, built.omega)
    for name in ("alpha", "omega"):
        assert_reached_by(counts, "main", "enter", name)
        assert {stack[0] for stack in counts if name in stack[1:]} == {name}
    forks = [event for event in events(tmp_path / "capture.tacho") if event["type"] == "fork"]
    assert len(forks) == 2 and forks[0]["pid"] == forks[1]["pid"]


def test_500_processes_of_10_ms(built, tmp_path, profile):
    counts = profile("sh", "-c", f"yes 10 | head -n 500 | xargs -P 4 -n 1 {built.alpha}")
    assert_reached_by(counts, "main", "enter", "alpha", at_least=4000)
    assert share(counts, is_whole) > 0.99
    samples = [e for e in events(tmp_path / "capture.tacho") if e["type"] == "sample"]
    named = {e["pid"] for e in samples if any(f["function"] == "alpha" for f in e["stack"])}
    assert len(named) == 500


def test_another_library_at_the_same_address(built, tmp_path, profile):
    profile(built.lives, "in-turn", built.libalpha, built.libomega)
    found = events(tmp_path / "capture.tacho")
    loads = [e for e in found if e["type"] == "mmap" and "/lib" in e["file"][-13:]][-2:]
    assert [Path(load["file"]).name for load in loads] == ["libalpha.so", "libomega.so"]
    assert loads[0]["address"] == loads[1]["address"]
    for part, name in enumerate(("alpha", "omega")):
        samples = [e for e in found if e["type"] == "sample"]
        theirs = [e for e in samples if any(f["function"] == name for f in e["stack"])]
        assert len(theirs) > 20
        assert {int(found.index(e) > found.index(loads[1])) for e in theirs} == {part}


@pytest.mark.parametrize(
    "script",
    [
        "./run 150 & until [ /proc/$!/exe -ef run ]; do :; done; rm run; wait",
        "./run 150 & until [ /proc/$!/exe -ef run ]; do :; done; mv other run; wait",
        "./run 60; mv other run",
        "./run 60; rm run; cp other run",
        "./run 60; cp other run",
    ],
    ids=["deleted", "replaced", "replaced-after", "inode-reused", "overwritten-after"],
)
def test_the_binary_goes_away(built, tmp_path, profile, script):
    shutil.copy(built.alpha, tmp_path / "run")
    shutil.copy(built.omega, tmp_path / "other")
    assert_only_alpha_ran(profile("sh", "-c", script, cwd=tmp_path))


def test_a_deleted_library_stays_held_when_the_maps_are_read_again(built, tmp_path):
    need_root("to give up capabilities")
    library = shutil.copy(built.libalpha, tmp_path / "lib.so")
    capture = tmp_path / "capture.tacho"
    flags = [*NO_INLINE, "--sampler", "perf", "-o", capture]
    run(*NO_MAP_FILES, TACHO, "record", *flags, built.lives, "outlive-library", library)
    found = info(capture)
    assert "unmapped" in {end["reason"] for end in found["ends"]}
    assert "file-missing" not in {entry["reason"] for entry in found["unknown"]}
    assert_reached_by(stacks(capture), "enter", "alpha", at_least=200)


def test_two_programs_in_one_file_in_turn(built, tmp_path, profile, stolen_ms):
    script = f"cp {built.alpha} run; ./run 40; ./run 20; cp {built.omega} run; ./run 120"
    counts = profile("sh", "-c", script, cwd=tmp_path)
    totals = [sum(n for s, n in counts.items() if name in s) for name in ("alpha", "omega")]
    extra = stolen_ms()
    assert totals == [pytest.approx(60, abs=25 + extra), pytest.approx(120, abs=35 + extra)]


def test_run_from_a_memfd(built, tmp_path, profile):
    program = shutil.copy(built.alpha, tmp_path / "run")
    assert_only_alpha_ran(profile(built.lives, "memfd", program, 200))


@pytest.mark.parametrize(
    "mount",
    [
        "mount --bind inside host",
        "mount -t tmpfs none host && cp inside/run host",
        "mkdir work up && mount -t overlay -o lowerdir=inside,upperdir=up,workdir=work none host",
        "mkdir other && mount -t tmpfs none other && mkdir other/up other/work && "
        "mount -t overlay -o lowerdir=inside,upperdir=other/up,workdir=other/work none host",
    ],
    ids=["bind", "tmpfs", "overlay", "overlay-of-two-file-systems"],
)
def test_a_container_has_another_file_at_that_path(built, tmp_path, profile, mount):
    need_root("to make namespaces")
    for folder, program in (("inside", built.alpha), ("host", built.omega)):
        (tmp_path / folder).mkdir()
        shutil.copy(program, tmp_path / folder / "run")
    if "overlay" in mount and "overlay" not in Path("/proc/filesystems").read_text():
        pytest.skip("this kernel has no overlayfs loaded")
    unshare = ["unshare", "--mount", "--pid", "--fork"]
    assert_only_alpha_ran(profile(*unshare, "sh", "-c", f"{mount} && host/run 200", cwd=tmp_path))


def test_a_program_that_is_gone_lies_where_the_recorder_cannot_see(built, tmp_path):
    """As /home is hidden from the service, which looks up to a second late."""
    need_root("to make namespaces")
    (tmp_path / "home").mkdir()
    shutil.copy(built.alpha, tmp_path / "home" / "run")
    work = f"kill -STOP $PPID; nsenter -t 1 -m {tmp_path}/home/run 60; kill -CONT $PPID"
    hide = 'mount -t tmpfs none home && exec "$@"'
    init = ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", '"$@"; exit', "sh"]
    record = [TACHO, "record", "--no-inline", "--", "sh", "-c", work]
    run(*init, "unshare", "--mount", "sh", "-c", hide, "sh", *record, cwd=tmp_path)
    assert_only_alpha_ran(stacks(tmp_path / "capture.tacho"))


def test_text_moved_to_anonymous_memory(built, tmp_path, profile):
    """The copy may have its true name or none, with the reason; it may not have another's."""
    profile(built.lives, "move-text", built.libalpha)
    recorded = events(tmp_path / "capture.tacho")
    moved_ns = max(event["time_ns"] for event in recorded if event["type"] == "mmap")
    samples = [e for e in recorded if e["type"] == "sample" and e["time_ns"] > moved_ns]
    names = [{frame["unknown"] or frame["function"] for frame in e["stack"]} for e in samples]
    assert sum(bool(found & {"alpha", "no-jit-name"}) for found in names) > 0.8 * len(names) > 0


@pytest.mark.parametrize("hard", [False, True], ids=["soft-limit", "hard-limit"])
def test_1500_libraries_with_1024_descriptors(built, tmp_path, hard):
    image = built.libalpha.read_bytes()
    libraries = [tmp_path / f"{i}.so" for i in range(1500)]
    for i, library in enumerate(libraries):
        library.write_bytes(image.replace(b"alpha\0", b"f%04d\0" % i))

    def limit():
        ceiling = 1024 if hard else resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, ceiling))

    flags = [*NO_INLINE, "-F", 2500]
    capture = record(
        tmp_path, built.lives, "all-at-once", *libraries, flags=flags, preexec_fn=limit
    )
    samples = [event for event in events(capture) if event["type"] == "sample"]
    frames = [f for e in samples for f in e["stack"] if f["file"].startswith(str(tmp_path))]
    assert not [frame for frame in frames if frame["unknown"] not in (None, "no-symbol")]
    own = {(Path(f["file"]).stem, f["function"]) for f in frames if f["function"][1:].isdigit()}
    assert all(int(stem) == int(function[1:]) for stem, function in own)
    assert len(own) > 1450


@pytest.mark.parametrize("obstacle", ["fifo", "hung-mount"])
def test_nothing_at_a_librarys_path_can_block(built, tmp_path, spawn, obstacle):
    """Without the right to use map_files, only the path leads to a library."""
    need_root("to mount, and to give up capabilities")
    (tmp_path / "lib").mkdir()
    library = shutil.copy(built.libalpha, tmp_path / "lib" / "lib.so")
    process = spawn("unshare", "--mount", built.lives, "all-at-once", *[library] * 20000)
    while str(library) not in Path(f"/proc/{process.pid}/maps").read_text():
        time.sleep(0.01)

    with open("/dev/fuse" if obstacle == "hung-mount" else "/dev/null", "r+b", 0) as server:
        os.link(library, tmp_path / "keep.so")
        if obstacle == "fifo":
            library.unlink()
            os.mkfifo(library)
        else:
            # Nobody reads the device, so every operation below the mount waits for ever.
            options = f"fd={server.fileno()},rootmode=40000,user_id=0,group_id=0"
            mount = ["mount", "-i", "-t", "fuse", "-o", options, "none", library.parent]
            run("nsenter", "-m", "-t", process.pid, *mount, pass_fds=[server.fileno()])
        # LeakSanitizer would wait for the stuck thread to stop.
        unchecked = ["env", f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:detect_leaks=0"]
        counts = stacks(attach(tmp_path, process, "perf", *NO_MAP_FILES, *unchecked))
    assert sum(counts.values()) >= 30
    assert "omega" not in functions(counts)


def test_each_user_has_a_worker_of_her_own(built, tmp_path, spawn):
    need_root("to run programs as two users")
    script = (
        "for uid in 65533 65534; do setpriv --reuid $uid /proc/self/fd/3 60000 & done 3<$0; wait"
    )
    command = ["sh", "-c", script, built.alpha]
    capture = tmp_path / "capture.tacho"
    recorder = spawn(
        TACHO, "record", *NO_INLINE, "-o", capture, "--", *command, start_new_session=True
    )
    try:
        for _ in range(300):
            children = run("ps", "-o", "comm=", "--ppid", recorder.pid, status=None).stdout.split()
            if children.count("tacho-worker") >= 2:
                break
            time.sleep(0.05)
    finally:
        os.killpg(recorder.pid, 2)
        os.killpg(recorder.pid, 15)
    recorder.wait()
    assert children.count("tacho-worker") >= 2


def test_time_inside_exec_is_not_taken_for_a_truncated_stack(tmp_path, sampler):
    command = ["sh", "-c", "seq 300 | xargs -n 1 true"]
    counts = stacks(record(tmp_path, *command, flags=[*NO_INLINE, "-F", 10000], sampler=sampler))
    if not any("load_elf_binary_[k]" in stack for stack in counts):
        pytest.skip("needs the kernel's frames")
    assert share(counts, is_whole) > 0.99


def test_btrfs_snapshots_that_share_an_inode_keep_their_own_names(tmp_path):
    need_root("to mount a file system")
    need("mkfs.btrfs", "btrfs")
    for name in ("alpha", "omega"):
        build(tmp_path / name, "named.c", f"-DNAME={name}", "-static")
    run("truncate", "-s", "128M", tmp_path / "image")
    run("mkfs.btrfs", "-q", tmp_path / "image")
    (tmp_path / "m").mkdir()
    script = """mount -o loop image m || exit 77
        btrfs -q subvolume create m/a
        cp alpha m/a/app
        btrfs -q subvolume snapshot m/a m/b
        cp omega m/b/app
        "$1" record --no-inline -- sh -c 'chroot m/a /app 150; chroot m/b /app 150'"""
    result = run("unshare", "-m", "sh", "-ec", script, "sh", TACHO, cwd=tmp_path, status=None)
    if result.returncode == 77 or result.stderr.startswith("unshare:"):
        pytest.skip("cannot mount a btrfs image")
    assert result.returncode == 0, result.stderr
    counts = stacks(tmp_path / "capture.tacho")
    assert_reached_by(counts, "main", "enter", "alpha")
    assert_reached_by(counts, "main", "enter", "omega")


@pytest.mark.parametrize("may_change_user", [True, False])
def test_a_program_on_the_fuse_mount_of_a_user(built, tmp_path, may_change_user):
    need_root("to mount a file system")
    need("mksquashfs", "squashfuse")
    run("mksquashfs", built.alpha, tmp_path / "image", "-quiet", "-no-progress", "-all-root")
    script = """user="setpriv --reuid=65534 --regid=65534 --clear-groups"
        test -c /dev/fuse && mount -t tmpfs -o mode=755 none /mnt || exit 77
        cp image /mnt
        mkdir /mnt/app
        exec 9<>/dev/fuse
        mount -i -t fuse -o fd=9,rootmode=40000,user_id=65534,group_id=65534 app /mnt/app || exit 77
        $user squashfuse -f /mnt/image /dev/fd/9 &
        server=$!
        exec 9>&-
        $user /mnt/app/alpha 60000 &
        trap 'kill $! $server; wait' EXIT
        until grep -q /mnt/app/alpha /proc/$!/maps; do kill -0 $!; sleep 0.01; done
        "$@" record -p $! -- sh -c 'ticks() { cut -d" " -f14 /proc/$0/stat; }
            end=$(($(ticks) + 10))
            until [ $(ticks) -ge $end ]; do sleep 0.02; done' $!"""
    limits = [] if may_change_user else ["setpriv", "--bounding-set", "-setuid"]
    command = ["unshare", "-m", "sh", "-ec", script, "sh", *limits, TACHO]
    result = run(*command, cwd=tmp_path, status=None)
    if result.returncode == 77 or result.stderr.startswith("unshare:"):
        pytest.skip("cannot mount a FUSE file system")
    assert result.returncode == 0, result.stderr
    if may_change_user:
        assert_reached_by(stacks(tmp_path / "capture.tacho"), "main", "enter", "alpha")
    else:
        assert "as the mount's user" in run(TACHO, "report", cwd=tmp_path).stdout


def test_a_container_runs_its_program_after_a_short_run_of_it(tmp_path, busy):
    """tacho hears of both runs at once, and the first one's path leads to the host's file."""
    need_root("to mount")
    (tmp_path / "host").mkdir()
    shutil.copy("/bin/true", tmp_path / "host" / "busy")
    script = f"""mount -t tmpfs none host; cp {busy} host; kill -STOP $PPID
        host/busy 1; host/busy 200 | (read -r ready; kill -CONT $PPID; cat)"""
    capture = record(tmp_path, "unshare", "-m", "sh", "-c", script, flags=NO_INLINE, cwd=tmp_path)
    counts = stacks(capture, "--comm", "busy")
    assert share(counts, lambda stack: is_whole(stack) and "handle" in stack) > 0.9
