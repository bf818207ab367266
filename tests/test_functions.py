"""Functions that differ stay apart, shared code says so, and a tail call keeps its frame."""

import json
import re
from collections import Counter

import pytest
from harness import (
    MAX_CUT_BY_CHANCE,
    PROGRAMS,
    assert_reached_by,
    build,
    calls,
    need,
    real_frames,
    record,
    run,
    stacks,
    tacho,
)

UNIT = """
#include "spin.h"
%s KEEP void helper (int milliseconds) { spin_ms (milliseconds); }
void %s (int milliseconds) { helper (milliseconds); NO_TAIL_CALL (); }
"""
MAIN = "void big (int), small (int); int main (void) { big (150); small (50); return 0; }"


def rows(capture, *flags):
    report = json.loads(tacho("report", capture, "--json", "-n", "0", *flags).stdout)
    return {row["name"]: row for row in report["functions"]}


def changes(before, after):
    return json.loads(tacho("diff", before, after, "--json", "-n", "0").stdout)["functions"]


def below_main(capture, *leaves):
    """Counts the chains of real frames from main's callee down to one of LEAVES."""
    chains, n_cut = Counter(), 0
    for stack, count in stacks(capture).items():
        frames = real_frames(stack)
        for end in (i for i, frame in enumerate(frames) if frame in leaves):
            if "main" in frames:
                chains[frames[frames.index("main") + 1 : end + 1]] += count
            else:
                n_cut += count
    assert n_cut <= MAX_CUT_BY_CHANCE
    return chains


def build_helpers(folder, *flags, storage="static", blank_lines=0, main=MAIN):
    """A program with a `helper` in big.c and another in small.c."""
    folder.mkdir(exist_ok=True)
    (folder / "big.c").write_text("\n" * blank_lines + UNIT % ("static", "big"))
    (folder / "small.c").write_text(UNIT % (storage, "small"))
    (folder / "main.c").write_text(main)
    sources = ["big.c", "small.c", "main.c"]
    run("gcc", "-O2", *flags, "-I", PROGRAMS, "-o", "app", *sources, cwd=folder)
    return folder / "app"


@pytest.mark.parametrize(
    "flags, storage, place",
    [("-g", "static", "small.c"), ("-g0", "static", "small.c"), ("-g0", "", "global")],
)
def test_static_functions_of_one_name(tmp_path, flags, storage, place):
    capture = record(tmp_path, build_helpers(tmp_path, flags, storage=storage))
    counts = stacks(capture)
    assert_reached_by(counts, "main", "big", "helper (big.c)")
    assert_reached_by(counts, "main", "small", f"helper ({place})")
    assert "helper" not in rows(capture)

    # Their common name means both.
    assert {"big", "small"} <= set(rows(capture, "--focus", "^helper$"))
    assert "small" not in tacho("report", capture, "--callers", "helper (big.c)").stdout
    if flags == "-g":
        assert "small.c" not in tacho("annotate", "helper (big.c)", capture).stdout


def test_namesakes_are_compared_across_builds(tmp_path):
    old = record(tmp_path / "old", build_helpers(tmp_path / "old", "-g"))
    new = record(tmp_path / "new", build_helpers(tmp_path / "new", "-g", blank_lines=7))
    helpers = [row for row in changes(old, new) if "helper" in row["name"]]
    assert sorted(row["name"] for row in helpers) == ["helper (big.c)", "helper (small.c)"]
    assert all(
        row["total"]["before"]["samples"] > 0 and row["total"]["after"]["samples"] > 0
        for row in helpers
    )


@pytest.mark.parametrize("flags", ["-g", "-g0"])
def test_overloads(tmp_path, flags):
    program = build(tmp_path / "overloads", "overloads.cc", flags, compiler="g++")
    every = record(tmp_path, program).rename(tmp_path / "every.tacho")
    assert_reached_by(stacks(every), "main", "encode(char const*)", "encode(int)")
    assert_reached_by(stacks(every), "main", "encode(char const*)", "encode(double)")

    # Alone it needs no parameters, and yet it is the same function.
    one = record(tmp_path, program, "only")
    assert_reached_by(stacks(one), "main", "encode")
    compared = {row["name"]: row["total"] for row in changes(every, one)}
    assert "encode" not in compared
    assert (
        compared["encode(double)"]["before"]["samples"] > 0
        and compared["encode(double)"]["after"]["samples"] > 0
    )
    assert compared["encode(int)"]["after"]["samples"] == 0

    # Either name finds it, with or without its namesakes.
    assert_reached_by(stacks(one, "--focus", r"^encode\(double"), "main", "encode")
    assert "encode(char const*)" in tacho("report", every, "--callers", "encode").stdout


def test_time_that_moves_to_a_namesake_is_a_change(tmp_path):
    main = (
        "void big (int), small (int); int main (int n, char **v) { (n > 1 ? big : small) (150); }"
    )
    program = build_helpers(tmp_path, "-g", main=main)
    before = record(tmp_path, program, "big").rename(tmp_path / "before.tacho")
    names = {row["name"] for row in changes(before, record(tmp_path, program))}
    assert {"helper (big.c:3)", "helper (small.c:3)"} <= names


def test_async_functions_with_only_line_tables(tmp_path):
    need("rustc")
    flags = ["--edition=2021", "-O", "-Cdebuginfo=line-tables-only"]
    built = run("rustc", *flags, "-o", tmp_path / "awaits", PROGRAMS / "awaits.rs", status=None)
    if "debuginfo" in built.stderr:
        pytest.skip("this rustc has no line-tables-only")
    assert built.returncode == 0, built.stderr
    lines = (PROGRAMS / "awaits.rs").read_text().splitlines()
    places = {}
    for name, row in rows(record(tmp_path, tmp_path / "awaits")).items():
        if match := re.search(r"async_fn.*\(awaits\.rs:(\d+)\)", name):
            above = "".join(lines[: int(match[1])])
            places[re.findall(r"async fn (\w+)", above)[-1]] = row["total"]["samples"]
    assert places["parse"] > places["store"] > 0


def test_the_call_sites_of_merged_code_tell_nothing(tmp_path):
    need("ld.lld")
    flags = ["-g", "-DMERGED_CALLERS", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all"]
    capture = record(tmp_path, build(tmp_path / "twins", "twins.c", *flags, compiler="clang"))
    chains = set(below_main(capture, "checksum", "hash_key", "checksum | hash_key"))
    assert chains == {
        (name, "checksum | hash_key") for name in ("verify", "look_up", "call_either")
    }


@pytest.mark.parametrize("compiler, linker", [("clang", "lld"), ("gcc", "gold")])
def test_merged_functions_are_told_by_their_call_sites(tmp_path, compiler, linker):
    need(f"ld.{linker}")
    flags = ["-g", "-ffunction-sections", f"-fuse-ld={linker}", "-Wl,--icf=all"]
    program = build(tmp_path / "twins", "twins.c", *flags, compiler=compiler)
    capture = record(tmp_path, program)
    names = ["checksum", "hash_key", "checksum | hash_key"]
    expected = {("verify", names[0]), ("look_up", names[1]), ("call_either", names[2])}
    assert set(below_main(capture, *names)) == expected
    assert any(names[2] in stack for stack in stacks(capture, "--focus", "^hash_key$"))

    tacho("symbolize", capture, "--signatures")
    assert set(below_main(capture, *names)) == expected
    capture = record(tmp_path, program, flags=["--no-inline"])
    assert {chain[-1] for chain in below_main(capture, *names)} == {names[2]}


@pytest.mark.parametrize("compiler, flags", [("gcc", "-g"), ("gcc", "-gdwarf-4"), ("clang", "-g")])
def test_a_tail_call_keeps_its_frame(tmp_path, compiler, flags):
    program = build(tmp_path / "tail-calls", "tail-calls.c", flags, compiler=compiler)
    capture = record(tmp_path, program)
    chains = below_main(capture, "work")
    assert set(chains) == {
        ("load_config", "work"),
        ("save_state", "write_out", "work"),
        ("choose", "work"),
    }
    annotated = tacho("annotate", "load_config", capture).stdout
    assert re.search(r"%.*the jump", annotated), annotated

    # A copy holds the frames, and does not gain them again.
    tacho("export", capture, "--focus", "main", "-o", tmp_path / "copy.tacho")
    assert below_main(tmp_path / "copy.tacho", "work") == chains


def test_symbolize_adds_tail_calls(tmp_path):
    program = build(tmp_path / "tail-calls", "tail-calls.c", "-g")
    capture = record(tmp_path, program, flags=["--no-inline"])
    assert set(below_main(capture, "work")) == {("work",)}
    named = stacks(capture, "--debug-dir", tmp_path)
    assert any(calls(stack, "main", "load_config", "work") for stack in named)
    tacho("symbolize", capture)
    assert ("load_config", "work") in below_main(capture, "work")


def test_addresses_of_different_builds_are_not_compared(tmp_path):
    captures = []
    for name, flags in [("old", []), ("same", []), ("new", ["-falign-functions=256"])]:
        program = build(tmp_path / "app", "shares.c", "-s", *flags)
        captures.append(record(tmp_path, program, 150).rename(tmp_path / f"{name}.tacho"))
    old, same, new = captures
    assert sum(row["name"].startswith("app+0x") for row in changes(old, same)) >= 3
    assert [row["name"] for row in changes(old, new) if re.search(r"\bapp\b", row["name"])] == [
        "[unnamed in app]"
    ]
