"""Folded stacks as people have them, and how any input is recognised."""

import gzip
import json
import os
import pty
import select
from subprocess import PIPE


import pytest
from harness import TACHO, info, parse_folded, stacks, tacho, tacho_capped

PLAIN = "my shell;main;parse line;peek_[i] 12\nnode;[truncated];JS:*run_[j];read_[k] 3\n"

SPELLINGS = {
    "crlf": PLAIN.replace("\n", "\r\n").encode(),
    "cr": PLAIN.replace("\n", "\r").encode(),
    "byte-order-mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "blanks-and-comments": ("# made by hand; 1\n\n" + PLAIN.replace("\n", "\n \t\n #\n")).encode(),
    "tabs": PLAIN.replace(" 12", "\t12\t").replace(" 3", " \t 3").encode(),
    "no-last-newline": PLAIN.rstrip().encode(),
    "whole-decimals": PLAIN.replace("12", "12.0").encode(),
    "repeated-stack": (
        PLAIN.replace("12", "5") + PLAIN.replace("12", "7").replace("3", "0")
    ).encode(),
    "gzip": gzip.compress(PLAIN.encode()),
    "two-gzip-members": gzip.compress(PLAIN[:20].encode()) + gzip.compress(PLAIN[20:].encode()),
}


def write(folder, data, name="input"):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return folder / name


def export(path, **options):
    return tacho("export", path, "--format", "folded", **options)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_changes_nothing(spelling, tmp_path):
    result = export(write(tmp_path, SPELLINGS[spelling]))
    assert result.stdout == PLAIN
    assert "line" not in result.stderr


def test_export_of_an_import_is_the_same_text(tmp_path):
    lines = [
        "\\x23worker;[u8\\x3b 4]::len;a_[i];b_[i];c_[k];d_[i] 1",
        "alone 2",
        "app;[unknown];libc.so.6+0x1234;operator<<(int, char);frame 7 9007199254740993",
        "app;first_[i];f\\x1b[31m\\xff;größe 4",
    ]
    text = "".join(line + "\n" for line in lines)
    capture = tmp_path / "saved.tacho"
    tacho("import", write(tmp_path, text), "-o", capture)
    assert stacks(capture) == parse_folded(text)
    assert info(capture)["samples"] == 9007199254741000


def test_suffixes_are_not_part_of_the_name(tmp_path):
    path = write(tmp_path, PLAIN)
    for name, count in (("^read$", 3), ("^peek$", 12), ("^JS:.run$", 3)):
        assert stacks(path, "--focus", name).total() == count
    assert info(path)["truncated"] == 3


def test_bad_lines_are_named_by_number(tmp_path):
    result = export(write(tmp_path, "# head\r\na;b 1\r\na;b\r\n\r\na;c 2\r\na;d -4\r\n"))
    assert result.stdout == "a;b 1\na;c 2\n"
    assert "line 3 " in result.stderr and "line 6;" in result.stderr


def test_two_counts_are_said(tmp_path):
    text = "a;b 1 2\na;c 3 4\n"
    result = export(write(tmp_path, text))
    assert result.stdout == text and "two numbers" in result.stderr


def shares(*paths):
    functions = json.loads(tacho("report", "--json", *paths).stdout)["functions"]
    return {function["name"]: function["total"]["share"] for function in functions}


@pytest.mark.parametrize(
    "small, large", [("0.4", "0.6"), (".02", "0.03"), ("2e-15", "3E-15"), ("2", "0.3e1")]
)
def test_fractions_keep_their_shares(small, large, tmp_path):
    lines = [f"app;handle;h{i} {small}\n" for i in range(1000)] + [f"app;startup {large}\n"]
    path = write(tmp_path, "".join(lines))
    tacho("import", path, "-o", tmp_path / "saved.tacho")
    for source in (path, tmp_path / "saved.tacho"):
        assert shares(source)["handle"] == pytest.approx(400 / 400.6, abs=1e-5)
        counts = stacks(source)
        assert counts["app", "startup"] / counts.total() == pytest.approx(0.6 / 400.6)


def test_files_with_and_without_fractions_add_up(tmp_path):
    texts = {"whole": "a;whole 3\n", "half": "a;half 1\na;half 0.5\n", "bit": "a;bit 0.125\n"}
    paths = [write(tmp_path, text, name) for name, text in texts.items()]
    tacho("import", *paths, "-o", tmp_path / "saved.tacho")
    for sources in (paths, [tmp_path / "saved.tacho"]):
        assert stacks(*sources) == {("a", "whole"): 3000, ("a", "half"): 1500, ("a", "bit"): 125}
        assert "add up to 4.625" in tacho("report", *sources).stdout


@pytest.mark.parametrize("before, after", [("300.25", "600.5"), ("300.5", "600.25")])
def test_a_diff_compares_fractions_in_one_unit(before, after, tmp_path):
    paths = [write(tmp_path, f"a;f {count}\n", count) for count in (before, after)]
    was, now = tacho("diff", *paths, "--absolute", "--format", "folded").stdout.split()[1:]
    assert int(now) / int(was) == pytest.approx(float(after) / float(before), rel=1e-4)


def test_cut_gzip_gives_whole_lines_only(tmp_path):
    packed = gzip.compress("".join(f"app;f{n * n} 1000\n" for n in range(5000)).encode())
    result = export(write(tmp_path, packed[: len(packed) // 2]))
    counts = parse_folded(result.stdout)
    assert 1000 < len(counts) < 5000 and set(counts.values()) == {1000}
    assert "cut short" in result.stderr


@pytest.mark.parametrize(
    "data", [b"", b"Dear reader,\nthis is version 2\nof a letter.\n", b"\x7fELF\2\1\1" + bytes(99)]
)
def test_other_files_are_refused(data, tmp_path):
    message = export(write(tmp_path, data), status=1).stderr
    assert "not a capture, perf.data, pprof, perf script text or folded stacks" in message


def test_any_input_can_come_on_a_pipe(tmp_path):
    capture = tacho("import", "-", "-o", "-", input=PLAIN.encode(), text=False).stdout
    for data in (capture, gzip.compress(capture), SPELLINGS["gzip"]):
        assert export("-", input=data, text=False).stdout.decode() == PLAIN


def test_import_loses_nothing(tmp_path):
    good, old = write(tmp_path, PLAIN), write(tmp_path, "precious", "old")
    assert "overwrite" in tacho("import", good, "-o", good, status=2).stderr
    tacho("import", good, status=2)
    tacho("import", good, tmp_path / "missing", "-o", old, status=1)
    assert (good.read_text(), old.read_text()) == (PLAIN, "precious")
    assert len(list(tmp_path.iterdir())) == 2


def test_endless_line_is_refused_under_a_memory_cap(tmp_path):
    member = gzip.compress(b"a" * 2**20)
    result = tacho_capped("info", write(tmp_path, member * 4096), status=1)
    assert "line 1: " in result.stderr and "limit" in result.stderr


@pytest.mark.parametrize(
    "line",
    ["a" + ";f" * 65537 + " 1", "a;" + "f" * (2**20 + 1) + " 1", "a;b " + "9" * 30],
    ids=["depth", "name", "count"],
)
def test_past_a_limit_is_refused(line, tmp_path):
    result = tacho_capped("info", write(tmp_path, f"a;b 1\n{line}\n"), status=1)
    assert "line 2: " in result.stderr and "limit" in result.stderr


def test_deepest_stack_is_kept(tmp_path):
    text = "a" + ";f" * 65536 + " 1\n"
    assert export(write(tmp_path, text)).stdout == text


def test_progress_shows_on_a_terminal(spawn, tmp_path):
    ours, theirs = pty.openpty()
    reader = spawn(TACHO, "import", "-", "-o", tmp_path / "out", stdin=PIPE, stderr=theirs)
    while not select.select([ours], [], [], 0.05)[0]:
        reader.stdin.write(1000 * PLAIN.encode())
    assert b"tacho: reading standard input: " in os.read(ours, 1000)
    reader.stdin.close()
    assert reader.wait() == 0
    os.close(ours)
    os.close(theirs)
