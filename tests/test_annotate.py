"""`tacho annotate`, on a real program."""

import json
import os
import re
import shutil
import time

import pytest
from harness import PROGRAMS, build, record, tacho


HOT_LINE = "spin_ms (30);"


def compile_copy(folder, *flags, compiler="gcc"):
    """Builds a copy of the program, whose source a test may then change."""
    for name in ("two-loops.c", "spin.h"):
        shutil.copy(PROGRAMS / name, folder)
    return build(folder / "two-loops", folder / "two-loops.c", *flags, compiler=compiler)


def profile(folder, *flags):
    return record(folder, compile_copy(folder, *flags), 400)


def annotate(capture, *options):
    """The text of the hottest line of `work`, and the keys of the warnings about sources."""
    result = json.loads(tacho("annotate", "work", capture, "--json", *options).stdout)
    hottest = max(result["functions"][0]["lines"], key=lambda line: line["total"]["share"])
    keys = {warning["key"] for warning in result["warnings"] if "source" in warning["key"]}
    return hottest["text"] and hottest["text"].strip(), keys


def check_out(folder, head=""):
    """Writes the sources anew, with that in front, and dates a changed one back as tar would."""
    folder.mkdir(exist_ok=True)
    for name in ("two-loops.c", "spin.h"):
        (folder / name).write_text(head + (PROGRAMS / name).read_text())
        if head:
            os.utime(folder / name, (time.time() - 86400,) * 2)
    return folder


def wait_for_a_later_time(program):
    """The clock of a file system moves in steps."""
    probe = program.with_name("probe")
    probe.touch()
    while probe.stat().st_ctime_ns <= program.stat().st_mtime_ns:
        probe.touch()


def test_lines_have_their_shares(tmp_path, stolen_ms):
    capture = profile(tmp_path, "-g")
    (function,) = json.loads(tacho("annotate", "work", capture, "--json").stdout)["functions"]
    shares = {line["text"].strip(): line["total"]["share"] for line in function["lines"]}
    error = 0.08 + stolen_ms() / function["total"]["samples"]
    assert shares["spin_ms (30);"] == pytest.approx(0.75, abs=error)
    assert shares["helper ();"] == pytest.approx(0.25, abs=error)

    text = tacho("annotate", "work", capture).stdout
    assert re.search(r"15  work \(long rounds\)\n(.*\n){3} +\d\d\.\d% +19 +spin_ms \(30\);", text)
    assert "22  }" in text and "main" not in text and "changed" not in text


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_only_the_revision_that_was_compiled_is_shown(compiler, tmp_path):
    capture = record(tmp_path, compile_copy(tmp_path, "-gdwarf-5", compiler=compiler), 100)
    tacho("symbolize", capture, "--signatures")
    (tmp_path / "two-loops").unlink()
    assert annotate(capture) == (HOT_LINE, set())

    check_out(tmp_path, "\n\n")
    assert annotate(capture) == (None, {"source-changed"})
    assert re.search(r"\d\d\.\d%  two-loops\.c:19\n", tacho("annotate", "work", capture).stdout)

    other, right = check_out(tmp_path / "other", "\n"), check_out(tmp_path / "right")
    assert annotate(capture, "--source-dir", other) == (None, {"source-changed"})
    assert annotate(capture, "--source-dir", other, "--source-dir", right) == (HOT_LINE, set())
    check_out(tmp_path)
    assert annotate(capture) == (HOT_LINE, set())


@pytest.mark.parametrize("flags", [[], ["-gdwarf64"], ["-gsplit-dwarf"]])
def test_the_sum_in_dwarf_holds_where_the_source_was_absent(flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = compile_copy(tmp_path, "-gdwarf-5", *flags, compiler="clang")
    (tmp_path / "two-loops.c").unlink()
    capture = record(tmp_path, program, 100)
    assert annotate(capture, "--source-dir", check_out(tmp_path / "right")) == (HOT_LINE, set())
    assert annotate(capture, "--source-dir", check_out(tmp_path / "other", "\n"))[0] is None


def test_source_that_changed_between_the_build_and_the_recording(tmp_path):
    program = compile_copy(tmp_path, "-g")
    wait_for_a_later_time(program)
    check_out(tmp_path, "\n\n")
    capture = record(tmp_path, program, 100)
    assert annotate(capture) == (None, {"source-changed"})
    right = check_out(tmp_path / "right")
    assert annotate(capture, "--source-dir", right) == (HOT_LINE, {"source-unchecked"})


def test_times_decide_for_a_private_source_whose_sum_is_not_taken(tmp_path):
    compile_copy(tmp_path)
    (tmp_path / "two-loops.c").chmod(0o600)
    program = build(tmp_path / "two-loops", tmp_path / "two-loops.c", "-g")
    capture = record(tmp_path, program, 100)
    assert annotate(capture) == (HOT_LINE, set())
    check_out(tmp_path)
    assert annotate(capture) == (None, {"source-changed"})


def test_two_builds_in_one_capture_keep_their_own_lines(tmp_path):
    first = profile(tmp_path, "-g").rename(tmp_path / "first.tacho")
    check_out(tmp_path, "\n\n")
    second = record(tmp_path, build(tmp_path / "two-loops", tmp_path / "two-loops.c", "-g"), 100)
    (function,) = json.loads(tacho("annotate", "work", first, second, "--json").stdout)["functions"]
    texts = {(line["line"], line["text"] and line["text"].strip()) for line in function["lines"]}
    assert {(19, None), (21, HOT_LINE)} <= texts and (19, "{") not in texts


def test_source_that_is_hostile_moved_or_no_file(tmp_path):
    source = tmp_path / "two-loops.c"
    compile_copy(tmp_path)
    source.write_text(source.read_text().replace("(30);", "(30); /* \x1b[2J */"))
    capture = record(tmp_path, build(tmp_path / "two-loops", source, "-g"), 100)
    assert r"\x1b[2J" in tacho("annotate", "work", capture).stdout

    (tmp_path / "moved").mkdir()
    shutil.copy(source, tmp_path / "moved")
    source.unlink()
    os.mkfifo(source)
    text = tacho("annotate", "work", capture).stdout
    assert re.search(r"\d\d\.\d%  two-loops\.c:19\n", text) and "--source-dir" in text
    assert (
        "spin_ms (30);"
        in tacho("annotate", "work", capture, "--source-dir", tmp_path / "moved").stdout
    )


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
