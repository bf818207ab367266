"""Every verb writes a file in one way, which destroys no other file and leaves no litter."""

import gzip
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from harness import ROOT, TACHO, build, info, run, tacho

CAPTURE = ROOT / "tests" / "fixtures" / "version-1.tacho"
WRITERS = {
    "record": ["record", "-o", "out", "true"],
    "last": ["record", "--last", "1s", "-o", "out", "true"],
    "import": ["import", CAPTURE, "-o", "out"],
    "symbolize": ["symbolize", CAPTURE, "-o", "out"],
    "view": ["view", "--no-open", CAPTURE, "-o", "out"],
    **{
        name: ["export", CAPTURE, "-f", name, "-o", "out"]
        for name in ("capture", "folded", "svg", "pprof", "speedscope", "firefox", "syscap")
    },
    **{
        f"diff-{name}": ["diff", CAPTURE, CAPTURE, "-f", name, "-o", "out"]
        for name in ("text", "json", "folded", "svg", "html")
    },
}
CAPTURE_WRITERS = ["record", "last", "import", "symbolize", "capture"]
OTHER_FILES = [
    b"Notes of week 12\nBuy milk.\n",
    b"# A heading\n",
    b"alice 12\nbob 40\n",
    b"# name;score\nalice 12\nbob; late 40\n",
    b"<!doctype html>\n<title>My site</title>\n",
    b'<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg"/>\n',
    b'{"meta":{"name":"my settings"}}\n',
    gzip.compress(b"home/alice/thesis.tex".ljust(512, b"\0")),
    Path("/bin/true").read_bytes(),
]


@pytest.fixture(scope="module")
def no_tmpfile(tmp_path_factory):
    return build(tmp_path_factory.mktemp("programs") / "no-tmpfile", "no-tmpfile.c", "-lseccomp")


@pytest.fixture(params=["tmpfile", "no-tmpfile"])
def program(request, no_tmpfile):
    """The words that start tacho, on a file system with and without O_TMPFILE."""
    return [TACHO] if request.param == "tmpfile" else [no_tmpfile, TACHO]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def save(path, samples, program=(TACHO,), **options):
    """Writes a capture of that many samples."""
    text = "".join(f"app;f{number} 1\n" for number in range(samples))
    return run(*program, "import", "-", "-o", path, input=text, **options)


def samples_in(folder):
    return {path.name: info(path)["samples"] for path in folder.iterdir()}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_replaces_only_its_own_kind(tmp_path, writer):
    out = tmp_path / "out"
    for other in OTHER_FILES + ([] if writer in CAPTURE_WRITERS else [CAPTURE.read_bytes()]):
        out.write_bytes(other)
        assert "out exists and is not" in tacho(*WRITERS[writer], cwd=tmp_path, status=1).stderr
        assert contents(tmp_path) == {"out": other}

    out.write_bytes(b"")
    tacho(*WRITERS[writer], cwd=tmp_path)
    first = out.read_bytes()
    assert first and os.listdir(tmp_path) == ["out"]
    out.chmod(0o444)
    assert "write-protected" in tacho(*WRITERS[writer], cwd=tmp_path, status=1).stderr
    out.chmod(0o644)
    tacho(*WRITERS[writer], cwd=tmp_path)
    assert out.stat().st_mode & 0o777 == 0o600
    out.unlink()
    assert contents(tmp_path) == ({"out.old": first} if writer in CAPTURE_WRITERS else {})


def test_the_profiled_program_is_not_replaced(tmp_path):
    original = Path(shutil.copy("/bin/touch", tmp_path / "prog")).read_bytes()
    tacho("record", "-o", "prog", "./prog", "ran", cwd=tmp_path, status=1)
    assert contents(tmp_path) == {"prog": original}


def test_runs_that_fail_at_once_never_cost_the_good_capture(tmp_path, program):
    save(tmp_path / "capture.tacho", 500)
    good = (tmp_path / "capture.tacho").read_bytes()
    for attempt in range(3):
        said = run(*program, "record", "false", cwd=tmp_path, status=1).stderr
        assert ("capture.tacho.old stays" in said) == (attempt > 0)
        assert contents(tmp_path).keys() == {"capture.tacho", "capture.tacho.old"}
        assert contents(tmp_path)["capture.tacho.old"] == good


def test_the_old_file_is_the_one_before(tmp_path, program):
    choices, expected = random.Random(10), {}
    for _ in range(14):
        samples = choices.choice([1, 9, 10, 90, 99, 100, 991, 1500])
        if earlier := expected.get("a"):
            expected["a.old"] = earlier
        expected["a"] = samples
        save(tmp_path / "a", samples, program)
        assert samples_in(tmp_path) == expected


@pytest.mark.parametrize("script", ["true", "{busy} 200; exit 3"])
def test_a_short_run_and_a_long_one_that_fails_are_kept(tmp_path, busy, script):
    save(tmp_path / "capture.tacho", 5000)
    tacho("record", "sh", "-c", script.format(busy=busy), cwd=tmp_path, status=None)
    second = (tmp_path / "capture.tacho").read_bytes()
    tacho("record", "true", cwd=tmp_path)
    assert contents(tmp_path)["capture.tacho.old"] == second


@pytest.mark.parametrize("obstacle", ["text", "protected", "link", "folder", "input"])
def test_an_old_file_is_guarded_like_any_other(tmp_path, obstacle):
    out, old = tmp_path / "a", tmp_path / "a.old"
    save(out, 3)
    if obstacle == "text":
        old.write_text("precious")
    elif obstacle == "link":
        old.symlink_to("elsewhere")
    elif obstacle == "folder":
        old.mkdir()
    else:
        shutil.copyfile(CAPTURE, old)
        old.chmod(0o444 if obstacle == "protected" else 0o644)
    before = out.stat().st_ino, old.lstat().st_ino
    result = tacho("import", old if obstacle == "input" else CAPTURE, "-o", out, status=None)
    assert result.returncode != 0 and "a.old" in result.stderr
    assert (out.stat().st_ino, old.lstat().st_ino) == before


def test_links_are_followed_and_survive(tmp_path, program):
    (store := tmp_path / "store").mkdir()
    (tmp_path / "link").symlink_to("store/a")
    save("link", 3, program, cwd=tmp_path)
    os.link(store / "a", store / "hard")
    os.link(store / "a", store / "a.old")
    save(tmp_path / "link", 5, program)
    assert (tmp_path / "link").is_symlink() and len(os.listdir(tmp_path)) == 2
    assert samples_in(store) == {"a": 5, "a.old": 3, "hard": 3}


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path, program):
    command = ["sh", "-c", "echo precious >out"]
    run(*program, "record", "--last", "1s", "-o", "out", *command, cwd=tmp_path, status=1)
    assert (tmp_path / "out").read_text() == "precious\n"
    (rescued,) = tmp_path.glob("out-*")
    assert info(rescued)["complete"]


def has_file_in(pid, folder):
    try:
        return any(
            os.readlink(fd).startswith(f"{folder}/") for fd in Path(f"/proc/{pid}/fd").iterdir()
        )
    except FileNotFoundError:
        return False


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_no_signal_leaves_litter(tmp_path, program, spawn, name):
    save(tmp_path / "a", 3)
    before = contents(tmp_path)
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    writer = spawn(
        "env", "--default-signal", *program, "import", "-", "-o", tmp_path / "a", **pipes
    )
    while not has_file_in(writer.pid, tmp_path):
        assert writer.poll() is None
        time.sleep(0.01)
    os.killpg(writer.pid, getattr(signal, name))
    assert writer.wait() == -getattr(signal, name)
    writer.communicate()
    assert contents(tmp_path) == before


def test_a_descriptor_that_was_not_passed_is_refused(tmp_path):
    for fd in (3, 4, 9):
        tacho("record", "-o", f"/dev/fd/{fd}", "touch", "ran", cwd=tmp_path, status=1)
    assert not contents(tmp_path)


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
def test_a_descriptor_is_written_as_it_was_opened(tmp_path, name):
    export = ["export", CAPTURE, "-f", "folded"]
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("a") as appending:
        tacho(*export, "-o", name, stdout=appending, capture_output=False)
    assert contents(tmp_path) == {"log": b"earlier\n" + tacho(*export, text=False).stdout}


def test_a_capture_is_reserved_while_its_names_are_fetched(tmp_path, spawn):
    program = build(tmp_path / "busy", "busy.c", "-s")
    tacho("record", program, 50, cwd=tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        variables = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
            "no_proxy": "127.0.0.1",
        }
        spawn(TACHO, "symbolize", cwd=tmp_path, env={**os.environ, **variables})
        with server.accept()[0]:
            assert "another tacho" in save(tmp_path / "capture.tacho", 3, status=1).stderr


def test_an_input_on_stdin_is_not_replaced(tmp_path):
    (stacks := tmp_path / "a.folded").write_text("app;parse 2\napp;render 1\n")
    with stacks.open() as given:
        tacho("export", "-", "--focus", "parse", "-o", stacks, stdin=given, status=2)
    assert "render" in stacks.read_text()
