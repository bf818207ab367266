# SPDX-License-Identifier: GPL-2.0-or-later
"""The build for arm64, under qemu-user. Run these with tools/test --arm64."""

import os
from pathlib import Path

import pytest
from harness import ROOT, TACHO, run
from test_symbols import library_of
from unit_programs import NAMES, NEED_KERNEL, assert_all_passed

BUILD = Path(os.environ["TACHO_ARM64_BUILD"])
CAPTURES = sorted((ROOT / "tests" / "fixtures").glob("*.tacho"))
MAP_PAGES = ["test-ring", "test-ring-losses"]
READINGS = [
    "dump --json",
    "report",
    "report --json",
    "export --format folded -o -",
    "export --format pprof -o -",
]


@pytest.mark.parametrize("name", [name for name in NAMES if name not in NEED_KERNEL])
def test_unit(name):
    assert_all_passed(run("qemu-aarch64", BUILD / "tests" / name).stdout)


@pytest.mark.parametrize("page_size", [16384, 65536])
@pytest.mark.parametrize("name", MAP_PAGES)
def test_unit_with_large_pages(name, page_size):
    """qemu-user tells the program of that size, and refuses a mapping that is not aligned to it."""
    assert_all_passed(run("qemu-aarch64", "-p", page_size, BUILD / "tests" / name).stdout)


@pytest.mark.parametrize("reading", READINGS)
@pytest.mark.parametrize("capture", CAPTURES, ids=lambda path: path.stem)
def test_a_capture_from_x86_reads_the_same(capture, reading):
    arguments = [*reading.split(), capture]
    native = run(TACHO, *arguments, text=False)
    emulated = run("qemu-aarch64", BUILD / "tacho", *arguments, text=False)
    assert native.stdout and (emulated.stdout, emulated.stderr) == (native.stdout, native.stderr)


def test_the_demangler_of_llvm_is_linked(tmp_path):
    library, [address] = library_of(tmp_path, ["_Z3hotITkSt8integrallET_S0_"])
    named = run("qemu-aarch64", BUILD / "tests" / "name-addresses", library, input=f"{address:x}\n")
    assert "hot<long>" in named.stdout
