"""DWARF that cannot be read is said so, with a remedy that works."""

import shutil

import pytest
from harness import need, record, run, share, stacks, tacho
from naming import build_inlined, chains
from test_debug_info import Sample, section_range
from test_symbolize import is_fully_named

WARNING = "inlined: some inlined frames or source lines could not be read"


def warnings(capture):
    result = tacho("report", capture)
    return " ".join((result.stdout + result.stderr).split())


def test_sound_dwarf_gives_no_warning(tmp_path):
    capture = record(tmp_path, build_inlined(tmp_path), 100)
    assert is_fully_named(capture) and "could not be read" not in warnings(capture)


@pytest.mark.parametrize(
    "section, flags", [("info", []), ("abbrev", []), ("line", []), ("info", ["-gz"])]
)
def test_damaged_dwarf_is_said(section, flags, tmp_path):
    program = build_inlined(tmp_path, *flags)
    start = section_range(program, f".debug_{section}").start
    with open(program, "r+b") as file:
        file.seek(start)
        file.write(32 * b"\x7f")
    capture = record(tmp_path, program, 100)
    assert share(stacks(capture), lambda stack: "shop::open" in stack) > 0.7
    assert f"{WARNING}, because its DWARF is damaged" in warnings(capture)
    assert WARNING in tacho("symbolize", capture, "--signatures").stderr


@pytest.mark.parametrize("kind", [".dwo", "dwz"])
def test_a_missing_part_is_said_and_can_be_added(kind, tmp_path):
    program = build_inlined(tmp_path, *(["-gsplit-dwarf"] if kind == ".dwo" else []))
    if kind == "dwz":
        need("dwz")
        run("dwz", "-m", tmp_path / "shared.dwo", program, shutil.copy(program, tmp_path / "twin"))
    (tmp_path / "away").mkdir()
    for path in tmp_path.glob("*.dwo"):
        path.rename(tmp_path / "away" / path.name)
    capture = record(tmp_path, program, 100)
    assert not is_fully_named(capture)
    assert WARNING in warnings(capture) and kind in warnings(capture).split(WARNING)[1]

    result = tacho("symbolize", capture, "--debug-dir", tmp_path / "away")
    assert is_fully_named(capture) and WARNING not in result.stderr


def test_sections_too_large_to_copy_read_the_same(tmp_path):
    """From 1 MiB on, a section is mapped from its file."""
    small = Sample(build_inlined(tmp_path))
    run("objcopy", f"--dump-section=.debug_str={tmp_path}/strings", small.program)
    with open(tmp_path / "strings", "ab") as file:
        file.write(bytes(3 * 2**20 + 1))
    large = tmp_path / "large"
    run("objcopy", f"--update-section=.debug_str={tmp_path}/strings", small.program, large)
    assert chains(large, small.addresses) == small.truth
