"""`tacho annotate`, on a real program."""

import json
import os
import re
import shutil

import pytest
from harness import PROGRAMS, build, record, tacho


def profile(folder, *flags):
    """Records a copy of the program, whose source a test may then change."""
    for name in ("two-loops.c", "spin.h"):
        shutil.copy(PROGRAMS / name, folder)
    return record(folder, build(folder / "two-loops", folder / "two-loops.c", *flags), 400)


def test_lines_have_their_shares(tmp_path):
    capture = profile(tmp_path, "-g")
    (function,) = json.loads(tacho("annotate", "work", capture, "--json").stdout)["functions"]
    shares = {line["text"].strip(): line["total"]["share"] for line in function["lines"]}
    assert shares["spin_ms (30);"] == pytest.approx(0.75, abs=0.08)
    assert shares["helper ();"] == pytest.approx(0.25, abs=0.08)

    text = tacho("annotate", "work", capture).stdout
    assert re.search(r"15  work \(long rounds\)\n(.*\n){3} +\d\d\.\d% +19 +spin_ms \(30\);", text)
    assert "22  }" in text and "main" not in text and "changed" not in text


def test_source_that_changed_moved_or_is_no_file(tmp_path):
    capture = profile(tmp_path, "-g")
    source = tmp_path / "two-loops.c"
    source.write_text(source.read_text().replace("(30);", "(30); /* \x1b[2J */"))
    text = tacho("annotate", "work", capture).stdout
    assert "has changed since the recording" in text and r"\x1b[2J" in text

    source.unlink()
    os.mkfifo(source)
    text = tacho("annotate", "work", capture).stdout
    assert re.search(r"\d\d\.\d%  two-loops\.c:19\n", text) and "--source-dir" in text
    assert "spin_ms (30);" in tacho("annotate", "work", capture, "--source-dir", PROGRAMS).stdout


def test_without_debug_information(tmp_path):
    capture = profile(tmp_path)
    text = tacho("annotate", "work", capture).stdout
    assert re.search(r"%  two-loops\+0x[0-9a-f]+\n", text) and "build it with -g" in text
    assert "no function 'nothing'" in tacho("annotate", "nothing", capture, status=1).stderr
    assert "name a function" in tacho("annotate", status=2).stderr


def test_a_capture_in_the_place_of_the_function(tmp_path):
    (tmp_path / "old.tacho").touch()
    result = tacho("annotate", "old.tacho", "parse", cwd=tmp_path, status=2)
    assert "'tacho annotate parse old.tacho'" in result.stderr
