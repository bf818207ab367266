"""Exports captures, and reads the results with the programs that they are for."""

import base64
import gzip
import json
import os
import re
import shutil
import socket
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import pytest
from bench.rig import wait_until
from harness import BUILD, ROOT, need, run, tacho

SVG = "{http://www.w3.org/2000/svg}"


def export(capture, name, *options):
    """CAPTURE is a path, or a list of them."""
    inputs = capture if isinstance(capture, list) else [capture]
    path = inputs[0].with_suffix(f".{name}")
    result = tacho("export", *inputs, "--format", name, "-o", path, *options, status=None)
    if "built without" in result.stderr:
        pytest.skip(result.stderr)
    assert result.returncode == 0, result.stderr
    return path


def npm_file(path):
    if not (ROOT / "tests" / "node_modules" / path).exists():
        pytest.skip(f"{path} is not installed; run 'npm ci' in tests/")
    return ROOT / "tests" / "node_modules" / path


def pprof(capture, *options):
    need("go")
    return run("go", "tool", "pprof", *options, export(capture, "pprof")).stdout


def pprof_stacks(capture):
    """Sample counts by thread name and frames."""
    counts = Counter()
    for trace in re.split(r"-+\+-+\n", pprof(capture, "-traces", "-sample_index=samples"))[1:-1]:
        count, frames = re.search(r"^ *(\d+)   (.*)", trace, re.M | re.S).groups()
        names = [line.strip().removesuffix(" (inline)") for line in frames.splitlines()]
        counts[(re.search("thread:  (.*)", trace)[1], *reversed(names))] += int(count)
    return counts


def sysprof(capture):
    """The length of the recording, and sample counts by process name and frames."""
    if not (BUILD / "tests" / "read-syscap").exists():
        pytest.skip("libsysprof-4-dev was not installed at build time")
    output = run(BUILD / "tests" / "read-syscap", export(capture, "syscap")).stdout
    length_ns, *lines = output.splitlines()
    return int(length_ns), Counter(tuple(line.split("\t")) for line in lines)


def svg_titles(path):
    return [title.text for title in ElementTree.parse(path).iter(f"{SVG}title")]


def is_served(sessions):
    try:
        json.loads((sessions / "t.json").read_text())
        with socket.socket(socket.AF_UNIX) as probe:
            probe.connect(str(sessions / "t.sock"))
    except (OSError, ValueError):
        return False
    return True


@contextmanager
def firefox(spawn, capture):
    """Loads the capture's export into the Firefox Profiler, and puts questions to that."""
    script = npm_file("@firefox-devtools/profiler-cli/dist/profiler-cli.js")
    node = os.environ.get("TACHO_NODE24") or shutil.which("node")
    if node is None or int(run(node, "--version").stdout[1:].split(".")[0]) < 24:
        pytest.skip("profiler-cli needs Node 24 or later; put it on PATH or in TACHO_NODE24")
    # The path of its socket must be short.
    with tempfile.TemporaryDirectory() as sessions:
        env = {**os.environ, "PROFILER_CLI_SESSION_DIR": sessions}
        # `load` would give up on this daemon after half a second, too soon for a busy machine.
        daemon = spawn(
            node, script, "--daemon", export(capture, "firefox"), "--session", "t", env=env
        )

        # A question that comes while the session is half made has it removed as stale.
        wait_until(lambda: is_served(Path(sessions)))

        def ask(*question):
            deadline = time.monotonic() + 60
            while True:
                result = run(
                    node, script, *question, "--session", "t", "--json", env=env, status=None
                )
                if result.returncode == 0:
                    return json.loads(result.stdout)
                assert daemon.poll() is None and time.monotonic() < deadline, result.stderr

        yield ask


def contents(path):
    """All the text in an export, unpacked."""
    data = path.read_bytes()
    if data.startswith(b"\x89TACHO"):
        return tacho("info", path, "--json").stdout + tacho("dump", path, "--json").stdout
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    if packed := re.search(rb"H4sI[\w+/=]{50,}", data):
        data = gzip.decompress(base64.b64decode(packed[0]))
    return data.decode("latin-1")
