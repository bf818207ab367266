"""Names in recordings, and `tacho symbolize`."""

import http.server
import os
import pty
import re
import shutil
import signal
import socket
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from harness import (
    TACHO,
    build,
    calls,
    events,
    info,
    need,
    real_frames,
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


def is_fully_named(capture):
    return share(stacks(capture), lambda stack: stack[-len(CHAIN) :] == CHAIN) > 0.7


def is_unnamed(capture):
    return share(stacks(capture), lambda stack: stack[-1].startswith("inlined+0x")) > 0.7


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
    assert share(stacks(capture), lambda stack: stack[-2:] == CHAIN[:2]) > 0.7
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
    leaves = {real_frames(stack)[-1] for stack in counts if real_frames(stack)}
    rows = {leaf for leaf in leaves if leaf.startswith("liblzma")}
    if not rows:
        pytest.skip("liblzma has symbols here")
    library = re.search(r"/\S*liblzma\S*", run("ldd", shutil.which("xz")).stdout)[0]
    entries = re.findall(r"FDE .* pc=0*(\w+)\.\.", run("readelf", "-wNf", library).stdout)
    assert 2 < len(rows) < 30 and {row.split("+0x")[1] for row in rows} <= set(entries)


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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def client_environment(port, cache):
    settings = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "DEBUGINFOD_CACHE_PATH": str(cache)}
    return {**os.environ, **settings, "no_proxy": "127.0.0.1", "TERM": "xterm"}


def wait_until_served(port, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(1200):
        try:
            return opener.open(
                f"http://127.0.0.1:{port}/buildid/{build_id(path)}/debuginfo"
            ).close()
        except urllib.error.URLError:
            time.sleep(0.05)
    pytest.fail(f"debuginfod does not serve {path}")


def test_debuginfod(stripped, capture, tmp_path, spawn):
    need("debuginfod")
    port = free_port()
    spawn("debuginfod", "-d", tmp_path / "index", "-p", port, "-c", "1", "-F", stripped.store)
    for path in stripped.store.iterdir():
        wait_until_served(port, path)

    screen, terminal = pty.openpty()
    environment = client_environment(port, tmp_path / "cache")
    tacho("symbolize", capture, env=environment, capture_output=False, stderr=terminal)
    assert b"Fetching debug information for inlined" in os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert is_fully_named(capture)

    environment = client_environment(port, tmp_path / "second cache")
    assert is_fully_named(record(tmp_path, stripped.program, env=environment))


def test_symbolize_survives_its_worker(stripped, capture, tmp_path, spawn):
    files = {f"/buildid/{build_id(path)}/debuginfo": path for path in stripped.store.iterdir()}
    killed = []

    class Server(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path not in files:
                return self.send_error(404)
            if not killed:
                killed.extend(
                    Path(f"/proc/{client.pid}/task/{client.pid}/children").read_text().split()
                )
                os.kill(int(killed[0]), signal.SIGKILL)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(files[self.path].read_bytes())

    if not Path("/proc/thread-self/children").exists():
        pytest.skip("this kernel does not list the children of a process")
    with http.server.HTTPServer(("127.0.0.1", 0), Server) as server:
        environment = client_environment(server.server_port, tmp_path / "cache")
        client = spawn(TACHO, "symbolize", capture, env=environment)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        status = client.wait(60)
        server.shutdown()
    assert status == 0 and killed and is_fully_named(capture)


def test_a_server_that_is_down_is_said_once(capture, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        environment = client_environment(closed.getsockname()[1], tmp_path / "cache")
        assert tacho("symbolize", capture, env=environment).stderr.count("cannot fetch") == 1
    assert is_unnamed(capture)
