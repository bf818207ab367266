"""Names in recordings, and `tacho symbolize`."""

import contextlib
import http.server
import os
import pty
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import (
    TACHO,
    build,
    calls,
    events,
    info,
    need,
    record,
    run,
    share,
    stacks,
    tacho,
)
from naming import build_id, build_id_path, build_inlined, split_debug

CHAIN = (
    "main",
    "shop::open",
    "shop::(anonymous namespace)::Clerk::serve_[i]",
    "shop::(anonymous namespace)::Clerk::serve::{lambda}::operator()_[i]",
    "shop::Till<int>::add_[i]",
    "spin_ms_[i]",
)


def user_share(capture, test):
    """On a busy machine, interrupts put kernel frames into many of the samples."""
    in_user_mode = {s: n for s, n in stacks(capture).items() if not s[-1].endswith("_[k]")}
    return share(in_user_mode, test)


def is_fully_named(capture):
    return user_share(capture, lambda stack: stack[-len(CHAIN) :] == CHAIN) > 0.7


def is_unnamed(capture):
    return user_share(capture, lambda stack: stack[-1].startswith("inlined+0x")) > 0.7


class Stripped:
    """A recording of a stripped program whose debug files, shrunk by dwz, are kept elsewhere."""

    def __init__(self, folder):
        need("dwz")
        self.program = build_inlined(folder)
        self.store = folder / "store"
        self.store.mkdir()
        twin = shutil.copy(self.program, folder / "twin")
        run(
            "dwz", "-m", self.store / "shared.debug", "-M", "/gone/shared.debug", self.program, twin
        )
        self.debug_file = split_debug(self.program, self.store / "any name")
        self.capture = record(folder, self.program)
        assert is_unnamed(self.capture)


@pytest.fixture(scope="module")
def stripped(tmp_path_factory):
    return Stripped(tmp_path_factory.mktemp("stripped"))


@pytest.fixture
def capture(stripped, tmp_path):
    shutil.copy(stripped.capture, tmp_path)
    return tmp_path / "capture.tacho"


def without_names(capture):
    found = events(capture)
    for event in found:
        event["stack"] = [f["address"] for f in event.get("stack", []) if not f["inlined"]]
    return found


def test_a_recording_has_inlined_frames_unless_told_otherwise(tmp_path):
    program = build_inlined(tmp_path)
    assert is_fully_named(record(tmp_path, program))
    capture = record(tmp_path, program, flags=["--no-inline"])
    assert user_share(capture, lambda stack: stack[-2:] == CHAIN[:2]) > 0.7
    tacho("symbolize", cwd=tmp_path)
    assert is_fully_named(capture)


def test_debug_files_in_the_root_of_a_container(tmp_path):
    if run("unshare", "--mount", "true", status=None).returncode != 0:
        pytest.skip("mount namespaces cannot be made here")
    program = build_inlined(tmp_path, "-static")
    root = tmp_path / "root"
    split_debug(program, build_id_path(root / "usr/lib/debug", program))
    program.rename(root / "inlined")
    assert is_fully_named(record(tmp_path, "unshare", "--mount", f"--root={root}", "/inlined"))


def test_a_stripped_library_has_a_row_for_each_function(tmp_path):
    need("xz")
    (tmp_path / "input").write_bytes(os.urandom(200_000).hex().encode())
    counts = stacks(record(tmp_path, "xz", "-T1", "input", cwd=tmp_path))
    rows = Counter(stack[-1] for stack in counts.elements() if stack[-1].startswith("liblzma"))
    if not rows:
        pytest.skip("liblzma has symbols here")
    library = re.search(r"/\S*liblzma\S*", run("ldd", shutil.which("xz")).stdout)[0]
    entries = re.findall(r"FDE .* pc=0*(\w+)\.\.", run("readelf", "-wNf", library).stdout)
    # A sample can fall into the library's start-up stubs, which have no entries.
    strays = [row for row in rows.elements() if row.split("+0x")[1] not in entries]
    assert 2 < len(rows) < 30 and len(strays) <= 1, strays


def test_a_garbled_file_costs_only_its_own_names(tmp_path):
    program = build(tmp_path / "shares", "shares.c", "-g")
    image = program.read_bytes()
    start = image.index(b"GCC: ")
    program.write_bytes(image[:start] + image[start:][::-1])
    counts = stacks(record(tmp_path, program, "200"))
    assert share(counts, lambda s: "__libc_start_main" in s and "shares+0x" in "".join(s)) > 0.9


def test_symbolize_changes_nothing_but_names(stripped, capture):
    capture.chmod(0o640)
    result = tacho("symbolize", capture, "--debug-dir", stripped.store)
    assert re.search(r"improved the names of [1-9]\d* of", result.stderr)
    assert is_fully_named(capture)
    assert capture.stat().st_mode & 0o777 == 0o640
    assert without_names(capture) == without_names(stripped.capture)
    for key in ("samples", "lost", "truncated", "sampler", "notes"):
        assert info(capture)[key] == info(stripped.capture)[key]

    named = capture.read_bytes()
    assert "names of 0 of" in tacho("symbolize", capture).stderr
    assert capture.read_bytes() == named


def test_a_copy_with_signatures(stripped, capture, tmp_path):
    copy = tmp_path / "copy.tacho"
    tacho("symbolize", capture, "--debug-dir", stripped.store, "--signatures", "-o", copy)
    assert capture.read_bytes() == stripped.capture.read_bytes()
    assert share(stacks(copy), lambda stack: calls(stack, "main", "shop::open(int)")) > 0.7
    assert copy.stat().st_mode & 0o777 == 0o600


def test_only_the_recorded_build_gives_names(tmp_path):
    program = build_inlined(tmp_path)
    split_debug(program, tmp_path / "store" / "deep" / "down")
    capture = record(tmp_path, program)
    build_inlined(tmp_path, "-Dshop=impostor")
    assert "found no file with the recorded build ID for 1" in tacho("symbolize", capture).stderr
    assert is_unnamed(capture)

    os.mkfifo(tmp_path / "store" / "fifo")
    tacho("symbolize", capture, "--debug-dir", "store", cwd=tmp_path)
    assert is_fully_named(capture)


def test_a_poorer_debug_file_makes_no_name_worse(stripped, capture, tmp_path):
    tacho("symbolize", capture, "--debug-dir", stripped.store)
    before = events(capture)
    (tmp_path / "poor").mkdir()
    run("strip", "--strip-debug", "-o", tmp_path / "poor" / "symbols", stripped.debug_file)
    tacho("symbolize", capture, "--debug-dir", tmp_path / "poor", "--signatures")
    assert is_fully_named(capture) and len(events(capture)) == len(before)


def test_refusals(capture, tmp_path):
    assert "not a folder" in tacho("symbolize", capture, "--debug-dir", capture, status=1).stderr
    assert "one capture" in tacho("symbolize", capture, capture, status=2).stderr
    assert "missing" in tacho("symbolize", tmp_path / "missing", status=1).stderr
    os.truncate(capture, capture.stat().st_size - 1)
    assert "cut short" in tacho("symbolize", capture, status=1).stderr
    tacho("symbolize", capture, "-o", tmp_path / "copy.tacho")


def client_environment(cache, *ports):
    urls = " ".join(f"http://127.0.0.1:{port}" for port in ports)
    settings = {"DEBUGINFOD_URLS": urls, "DEBUGINFOD_CACHE_PATH": str(cache)}
    return {**os.environ, **settings, "no_proxy": "127.0.0.1", "TERM": "xterm"}


FETCH = """import sys, urllib.request
urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sys.argv[1]).close()"""


def test_debuginfod(stripped, capture, tmp_path, spawn):
    """debuginfod listens on every interface, so it gets a network that has only a loopback."""
    need("debuginfod", "ip", "nsenter")
    if run("unshare", "--net", "true", status=None).returncode != 0:
        pytest.skip("network namespaces cannot be made here")
    script = 'ip link set lo up && echo ready && exec debuginfod -p 8002 -c 1 -d "$0" -F "$1"'
    command = "unshare", "--net", "sh", "-c", script, tmp_path / "index", stripped.store
    server = spawn(*command, stdout=subprocess.PIPE)
    assert server.stdout.readline() == b"ready\n"
    inside = "nsenter", "--net", "--target", server.pid

    deadline = time.monotonic() + 60
    for path in stripped.store.iterdir():
        url = f"http://127.0.0.1:8002/buildid/{build_id(path)}/debuginfo"
        while run(*inside, sys.executable, "-c", FETCH, url, status=None).returncode != 0:
            assert time.monotonic() < deadline, f"debuginfod does not serve {path}"
            time.sleep(0.05)

    screen, terminal = pty.openpty()
    environment = client_environment(tmp_path / "cache", 8002)
    run(
        *inside, TACHO, "symbolize", capture, env=environment, capture_output=False, stderr=terminal
    )
    assert b"Fetching debug information for inlined" in os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert is_fully_named(capture)


@contextlib.contextmanager
def serve(store, on_request):
    """Serves the debug files in STORE. ON_REQUEST gets each build ID, and may refuse to answer."""
    files = {build_id(path): path for path in store.iterdir()}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            wanted = self.path.split("/")[2]
            if on_request(wanted) is False:
                return self.rfile.read()
            if wanted not in files:
                return self.send_error(404)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(files[wanted].read_bytes())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_port
        server.shutdown()


def test_record_asks_only_about_the_files_of_the_system(stripped, tmp_path):
    need("gzip")
    gzip = shutil.which("gzip", path="/usr/bin:/bin")
    (tmp_path / "input").write_bytes(os.urandom(1_000_000).hex().encode())
    asked = []
    with serve(stripped.store, asked.append) as port:
        environment = client_environment(tmp_path / "cache", port)
        command = "sh", "-c", f"{stripped.program}; {gzip} input"
        capture = record(tmp_path, *command, env=environment, cwd=tmp_path)
        assert build_id(gzip) in asked and build_id(stripped.program) not in asked

        environment["DEBUGINFOD_URLS"] = f"http://alice:hunter2@127.0.0.1:{port}"
        said = tacho("symbolize", capture, env=environment).stderr
    assert f"asking http://127.0.0.1:{port} " in said and "hunter2" not in said
    assert user_share(capture, lambda stack: stack[-len(CHAIN) :] == CHAIN) > 0


def test_a_private_program_in_the_usr_bin_of_a_container(stripped, tmp_path):
    if run("unshare", "--mount", "true", status=None).returncode != 0:
        pytest.skip("mount namespaces cannot be made here")
    program = build_inlined(tmp_path, "-static", "-s")
    (tmp_path / "usr/bin").mkdir(parents=True)
    shutil.copy(program, tmp_path / "usr/bin/env")
    asked = []
    with serve(stripped.store, asked.append) as port:
        command = "unshare", "--mount", f"--root={tmp_path}", "/usr/bin/env"
        capture = record(tmp_path, *command, env=client_environment(tmp_path / "cache", port))
    assert user_share(capture, lambda stack: stack[-1].startswith("env+0x")) > 0.7
    assert build_id(program) not in asked


def test_symbolize_survives_its_worker(stripped, capture, tmp_path, spawn):
    killed = []

    def kill_worker(wanted):
        if wanted == build_id(stripped.program) and not killed:
            children = Path(f"/proc/{client.pid}/task/{client.pid}/children")
            killed.extend(children.read_text().split())
            os.kill(int(killed[0]), signal.SIGKILL)

    if not Path("/proc/thread-self/children").exists():
        pytest.skip("this kernel does not list the children of a process")
    with serve(stripped.store, kill_worker) as port:
        client = spawn(
            TACHO, "symbolize", capture, env=client_environment(tmp_path / "cache", port)
        )
        status = client.wait(60)
    assert status == 0 and killed and is_fully_named(capture)


@pytest.fixture(scope="module")
def after_another(stripped, tmp_path_factory):
    """A capture whose first file to be fetched is another program, and that one's build ID."""
    folder = tmp_path_factory.mktemp("another")
    another = build(folder / "another", "shares.c", "-s")
    return record(folder, "sh", "-c", f"{another} 100; {stripped.program}"), build_id(another)


def test_a_time_out_does_not_end_later_fetches(stripped, after_another, tmp_path):
    capture, stuck = after_another
    with serve(stripped.store, lambda wanted: wanted != stuck) as port:
        environment = client_environment(tmp_path / "cache", port)
        environment.update(DEBUGINFOD_TIMEOUT="2", DEBUGINFOD_RETRY_LIMIT="0")
        said = tacho("symbolize", capture, "-o", tmp_path / "named", env=environment).stderr
    assert "cannot fetch debug information for another" in said
    assert share(stacks(tmp_path / "named"), lambda stack: stack[-len(CHAIN) :] == CHAIN) > 0


def test_a_dead_server_does_not_end_fetches_from_another(stripped, after_another, tmp_path):
    capture, _ = after_another

    # Of two failures, libdebuginfod reports the later one.
    def reset_late(listener):
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    connection.recv(4096)
                    answered.wait(10)
                    time.sleep(0.1)
                    connection.setsockopt(
                        socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                    )

    answered = threading.Event()
    with serve(stripped.store, lambda wanted: answered.set()) as port:
        with socket.create_server(("127.0.0.1", 0)) as dead:
            threading.Thread(target=reset_late, args=[dead], daemon=True).start()
            environment = client_environment(tmp_path / "cache", port, dead.getsockname()[1])
            tacho("symbolize", capture, "-o", tmp_path / "named", env=environment)
            dead.shutdown(socket.SHUT_RDWR)
    assert share(stacks(tmp_path / "named"), lambda stack: stack[-len(CHAIN) :] == CHAIN) > 0


def test_a_server_that_is_down_is_said_once(capture, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        environment = client_environment(tmp_path / "cache", closed.getsockname()[1])
        assert tacho("symbolize", capture, env=environment).stderr.count("cannot fetch") == 1
    assert is_unnamed(capture)
