"""Files that are changed, gone or closed: each test follows the remedy, and sees the warning go."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from advice import AS_NOBODY, QUICK, perf_record, record_as, said_of, texts, while_stopped
from bench.rig import wait_until
from harness import TACHO, build, need, need_root, record, run, share, stacks
from naming import build_id, build_id_path, split_debug
from service import Site, await_cpu_time

pytestmark = pytest.mark.long

ARCHIVE = "unpack that machine's 'perf archive' in ~/.debug"
DWARF = ["-F", 499, "--call-graph", "dwarf"]


def assert_named(*source):
    assert share(stacks(*source), lambda stack: "work" in stack and "main" in stack) > 0.5


def await_mapping(process, path):
    wait_until(lambda: str(path) in Path(f"/proc/{process.pid}/maps").read_text())


def a_while_of(process):
    """Arguments that record the process until it has used a fifth of a second."""
    return "-p", process.pid, "--", *await_cpu_time(process.pid, 200)


@pytest.mark.parametrize("change", ["rm named; cp other named", "cat other >named"])
def test_a_file_that_is_written_while_it_is_recorded(tmp_path, change):
    build(tmp_path / "other", "named.c", "-DNAME=omega")

    def attempt(afterwards):
        program = build(tmp_path / "named", "named.c")
        command = while_stopped(f"{program} 200; {afterwards}")
        return said_of(record(tmp_path, *command, flags=[*QUICK, "-F", 99], cwd=tmp_path))

    assert "leave the file as it is while it is recorded" in attempt(change)
    assert "no longer the one" not in attempt("true")
    assert_named(tmp_path / "capture.tacho")


def test_a_deleted_library_that_is_read_from_memory(open_folder, spawn):
    """Its symbol table is not among what the process has mapped."""
    library = build(open_folder / "libnamed.so", "named.c", "-shared", "-fPIC")
    run("gcc", "-o", open_folder / "program", library)
    process = spawn(*AS_NOBODY, open_folder / "program", 100000)
    await_mapping(process, library)
    (open_folder / "kept").mkdir()
    shutil.copy(library, open_folder / "kept")
    library.unlink()
    assert "give --debug-dir" in record_as(AS_NOBODY, open_folder, *a_while_of(process))
    source = [open_folder / "capture.tacho", "--debug-dir", open_folder / "kept"]
    assert "libnamed.so" not in said_of(*source)
    assert_named(*source)


def test_a_program_that_is_closed_to_the_recorder(open_folder):
    def attempt(user):
        os.chown(build(open_folder / "named", "named.c"), 65534, 65534)
        command = while_stopped("./named 200; chmod 0 named")
        return record_as(user, open_folder, "-F", 99, "--", *command)

    said = attempt(AS_NOBODY)
    assert re.search("truncated.*in named.*record with sudo, which also opens", said)
    assert re.search("no name, in named.*record with sudo", said)
    assert "in named" not in attempt([])
    assert_named(open_folder / "capture.tacho")


@pytest.fixture
def on_her_mount(open_folder, spawn):
    """A process whose program is on a FUSE mount that is closed to all other users."""
    need("mksquashfs", "squashfuse")
    if not os.path.exists("/dev/fuse"):
        pytest.skip("needs FUSE")
    image, mount = open_folder / "image", open_folder / "mount"
    run("mksquashfs", build(open_folder / "named", "named.c"), image, "-quiet", "-all-root")
    mount.mkdir()
    with open("/dev/fuse", "r+b", buffering=0) as device:
        options = "fd=0,rootmode=40000,user_id=65534,group_id=65534"
        run("mount", "-i", "-t", "fuse", "-o", options, "app", mount, stdin=device)
        number = device.fileno()
        spawn(*AS_NOBODY, "squashfuse", "-f", image, f"/dev/fd/{number}", pass_fds=[number])
    try:
        process = spawn(*AS_NOBODY, "env", mount / "named", 100000)
        await_mapping(process, mount)
        yield process
    finally:
        run("umount", "--lazy", mount)


def test_a_program_on_a_users_fuse_mount(open_folder, on_her_mount):
    """Like the service, the first recorder may not take her IDs."""
    target = a_while_of(on_her_mount)
    said = record_as(["setpriv", "--bounding-set", "-setuid"], open_folder, *target)
    flags = re.search("record with sudo, or as the mount's user with (.*)", said)[1].split()
    assert "closed to" not in record_as([], open_folder, *target)
    assert_named(open_folder / "capture.tacho")
    assert "closed to" not in record_as(AS_NOBODY, open_folder, *flags, *target)
    assert_named(open_folder / "capture.tacho")


def test_a_perf_data_whose_program_was_rebuilt(tmp_path):
    program = build(tmp_path / "named", "named.c", "-Wl,--build-id=none")
    data = perf_record(tmp_path / "data", "-N", *DWARF, program)
    (tmp_path / "kept").mkdir()
    program.rename(tmp_path / "kept" / "named")
    build(program, "named.c", "-Wl,--build-id=none", "-O0")
    said = said_of(data)
    assert re.search("no longer the one that ran.*give --symfs", said)
    assert "no longer the one" not in said_of(data, "--symfs", tmp_path / "kept")
    assert_named(data, "--symfs", tmp_path / "kept")


def archive_elsewhere(folder, *arguments):
    """Makes FOLDER/data and its archive under a home that the readers do not have."""
    elsewhere = os.environ | {"HOME": str(folder / "elsewhere")}
    (folder / "elsewhere").mkdir()
    data = perf_record(folder / "data", *arguments, env=elsewhere)
    run("perf", "archive", data, cwd=folder, env=elsewhere)
    data.chmod(0o644)
    return data


def unpack_archive(home):
    (home / ".debug").mkdir()
    run("tar", "-xf", home / "data.tar.bz2", "-C", home / ".debug")


def test_the_archive_of_a_program(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    program = build(tmp_path / "named", "named.c")
    data = archive_elsewhere(tmp_path, "--all-user", *DWARF, program)
    program.unlink()
    assert ARCHIVE in said_of(data)
    unpack_archive(tmp_path)
    assert ARCHIVE not in said_of(data)
    assert_named(data)


def test_the_archive_of_a_kernel(open_folder):
    """The reader may not see the symbols of the kernel, as on another machine."""
    command = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=50"]
    data = archive_elsewhere(open_folder, "-F", 499, "-g", *command)

    def attempt():
        script = 'mount --bind /dev/null /proc/kallsyms; exec "$@"'
        reader = [*AS_NOBODY, "env", f"HOME={open_folder}", "./tacho", "report", "--json", data]
        result = run("unshare", "--mount", "sh", "-ec", script, "sh", *reader, cwd=open_folder)
        return texts(json.loads(result.stdout))

    assert "perf archive" in attempt()
    unpack_archive(open_folder)
    run("chown", "-R", "65534", open_folder / ".debug")
    assert not re.search("perf archive|kernel's symbols", attempt())


class Distribution:
    """A stripped /usr/bin/yes, its debug package and its server, for the commands it starts."""

    def __init__(self, folder, way):
        need_root("to mount")
        self.folder, self.way = folder, way
        self.mounts, self.settings = [f"{folder}/packaged /usr/bin/yes"], []
        program = build(folder / "packaged", "named.c")
        debug_file = split_debug(program, build_id_path(folder / "package", program))
        served = folder / "server" / "buildid" / build_id(program)
        served.mkdir(parents=True)
        shutil.copy(debug_file, served / "debuginfo")

    def provide_symbols(self):
        if self.way == "package":
            self.mounts.append(f"{self.folder}/package /usr/lib/debug")
        else:
            self.settings = [
                f"DEBUGINFOD_URLS=file://{self.folder}/server",
                f"DEBUGINFOD_CACHE_PATH={self.folder}/cache",
            ]

    def command(self, *words):
        script = "".join(f"mount --bind {mount}; " for mount in self.mounts) + 'exec env "$@"'
        return "unshare", "--mount", "sh", "-ec", script, "sh", *self.settings, *words


@pytest.fixture(params=["package", "server"])
def distribution(request, tmp_path):
    return Distribution(tmp_path, request.param)


def test_a_stripped_program_in_a_perf_data(tmp_path, distribution):
    def inside(*arguments):
        return run(*distribution.command(TACHO, *arguments), cwd=tmp_path).stdout

    need("perf")
    perf = ["perf", "record", "-q", "-N", "--no-bpf-event", "-o", "perf.data", *DWARF]
    run(*distribution.command(*perf, "/usr/bin/yes", 300), cwd=tmp_path)
    said = texts(json.loads(inside("report", "--json", "perf.data")))
    second, first = re.search(
        "debug package, then run 'tacho (.*)' on .* 'tacho (.*)'", said
    ).groups()
    distribution.provide_symbols()
    inside(*first.split())
    inside(*second.split())
    assert "in yes" not in said_of(cwd=tmp_path)
    assert_named(tmp_path / "capture.tacho")


def test_a_stripped_program_in_the_history(distribution):
    with Site() as site:

        def ask():
            command = distribution.command(*site.command("report", "--history", "--json"))
            return json.loads(run(*command, env=site.environment).stdout)

        site.make_cgroup()
        assert site.start("Frequency=499").work(*distribution.command("yes", 300)).wait() == 0
        assert "install its debug package, then ask the history again" in texts(ask())
        distribution.provide_symbols()
        report = ask()
    assert "in yes" not in texts(report) and report["functions"][0]["name"] == "work"
