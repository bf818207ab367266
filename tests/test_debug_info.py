"""Inlined frames and lines, wherever the debug information is kept."""

import os
import random
import shutil
from pathlib import Path

import pytest
from harness import need, run
from naming import (
    LIBC,
    build_id,
    build_id_path,
    build_inlined,
    chains,
    functions,
    llvm_chains,
    random_addresses,
    span,
    split_debug,
    symbols,
)


def addresses_of(program):
    return [*span(program, "_ZN4shop4openEi"), *span(program, "other_unit")]


def places(found):
    return [[level[1:] for level in chain] for chain in found]


class Sample:
    """A program with DWARF, and its names before anything is moved out of it."""

    def __init__(self, program):
        self.program = Path(program)
        self.addresses = addresses_of(program)
        self.truth = chains(program, self.addresses)
        assert max(map(len, self.truth)) >= 5

    def names(self, *flags):
        return chains(self.program, self.addresses, *flags)

    def is_unnamed(self, *flags):
        return not any(self.names(*flags))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return build_inlined(tmp_path_factory.mktemp("original"))


@pytest.fixture
def sample(original, tmp_path):
    return Sample(shutil.copy(original, tmp_path))


def test_inlined_cxx_functions_have_qualified_names(sample):
    assert [
        "spin_ms",
        "shop::Till<int>::add",
        "shop::(anonymous namespace)::Clerk::serve::{lambda}::operator()",
        "shop::(anonymous namespace)::Clerk::serve",
        "shop::open",
    ] in [[level[0] for level in chain] for chain in sample.truth]
    assert places(sample.truth) == places(llvm_chains(sample.program, sample.addresses))
    assert sample.names("--no-inline") == [[(chain[-1][0], "", 0)] for chain in sample.truth]


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("g++", "-gdwarf-2"),
        ("g++", "-flto"),
        ("gcc", "-m32 -gz"),
        ("clang++", ""),
        ("clang++", "-gdwarf-4 -ffunction-sections -fuse-ld=lld -Wl,--gc-sections"),
    ],
)
def test_compilers_and_versions(tmp_path, compiler, flags):
    sample = Sample(build_inlined(tmp_path, *flags.split(), compiler=compiler))
    if compiler == "clang++":
        run("objcopy", "-R", ".debug_aranges", sample.program)
    assert places(sample.names()) == places(llvm_chains(sample.program, sample.addresses))


def test_code_that_the_linker_dropped_lends_no_lines(tmp_path):
    """Its DWARF stays, at address 0, and is long enough to reach over the real code."""
    body = "".join(f"  sink = twice (sink + {i});\n" for i in range(800))
    text = "volatile int sink;\nstatic int twice (int n) { return n * n; }\n"
    flags = ["-ffunction-sections", "-Wl,--gc-sections"]
    clean = Sample(build_inlined(tmp_path, *flags))
    (tmp_path / "dropped.h").write_text(f"{text}void dropped ()\n{{\n{body}}}\n")
    flags += ["-include", "dropped.h", "-Wl,--allow-multiple-definition"]
    assert Sample(build_inlined(tmp_path, *flags)).truth == clean.truth


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(sample, method):
    run("objcopy", f"--compress-debug-sections={method}", sample.program)
    assert sample.names() == sample.truth


@pytest.mark.parametrize("layout", ["build-id", "debuginfod", "plain"])
def test_debug_folders(sample, tmp_path, layout):
    folder = tmp_path / "debug"
    paths = {
        "build-id": build_id_path(folder, sample.program),
        "debuginfod": folder / build_id(sample.program) / "debuginfo",
        "plain": folder / "inlined.debug",
    }
    split_debug(sample.program, paths[layout])
    assert sample.is_unnamed()
    assert sample.names("--debug-dir", folder) == sample.truth


@pytest.mark.parametrize("has_build_id", [True, False])
def test_a_debug_link_is_verified(sample, tmp_path, has_build_id):
    if not has_build_id:
        run("objcopy", "-R", ".note.gnu.build-id", sample.program)
    debug_file = split_debug(sample.program, tmp_path / ".debug" / "symbols")
    run("objcopy", f"--add-gnu-debuglink={debug_file}", sample.program)
    assert sample.names() == sample.truth

    identity = bytes.fromhex(build_id(debug_file)) if has_build_id else b"other_unit"
    debug_file.write_bytes(debug_file.read_bytes().replace(identity, identity[::-1]))
    assert sample.is_unnamed()


def test_debug_files_are_found_below_the_root_of_the_process(sample, tmp_path):
    link = build_id_path(tmp_path / "usr/lib/debug", sample.program)
    link.parent.mkdir(parents=True)
    link.symlink_to("/elsewhere/symbols")
    split_debug(sample.program, tmp_path / "elsewhere/symbols")
    assert chains("/inlined", sample.addresses, "--root", tmp_path) == sample.truth


def test_a_fifo_in_place_of_a_debug_file_does_not_block(tmp_path):
    program = build_inlined(tmp_path, "-gsplit-dwarf")
    addresses = addresses_of(program)
    for path in [*tmp_path.glob("*.dwo"), tmp_path / "inlined.dwp"]:
        path.unlink(missing_ok=True)
        os.mkfifo(path)
    assert set(functions(program, addresses)) == {"shop::open", "other_unit"}

    run("strip", program)
    os.mkfifo(tmp_path / "inlined.debug")
    assert not any(functions(program, addresses))
    assert not any(functions("/inlined", addresses, "--root", tmp_path))


def test_dwz(sample, tmp_path):
    need("dwz")
    shared = tmp_path / "common" / "shared.debug"
    shared.parent.mkdir()
    run("dwz", "-m", shared, sample.program, shutil.copy(sample.program, tmp_path / "twin"))
    assert sample.names() == sample.truth

    moved = build_id_path(tmp_path / "debug", shared)
    moved.parent.mkdir(parents=True)
    shared.rename(moved)
    assert sample.names("--debug-dir", tmp_path / "debug") == sample.truth
    assert sample.names() != sample.truth
    assert [chain[-1] for chain in sample.names()] == [chain[-1] for chain in sample.truth]


@pytest.mark.parametrize(
    "compiler, flags, packer",
    [
        ("g++", "-gdwarf-4", "dwp"),
        ("g++", "-gdwarf-5", None),  # neither of Debian 12's packers can read gcc's DWARF 5
        ("clang++", "-gdwarf-4 -ffunction-sections", "llvm-dwp"),
        ("clang++", "-gdwarf-5", "llvm-dwp"),
    ],
)
def test_split_dwarf(tmp_path, compiler, flags, packer):
    whole = Sample(build_inlined(tmp_path, *flags.split(), compiler=compiler))
    sample = Sample(build_inlined(tmp_path, "-gsplit-dwarf", *flags.split(), compiler=compiler))
    assert sample.truth == whole.truth
    if packer is None:
        return

    need(packer)
    objects = sorted(tmp_path.glob("*.dwo"))
    run(packer, "-o", tmp_path / "inlined.dwp", *objects)
    for path in objects:
        path.unlink()
    assert sample.names() == whole.truth

    (tmp_path / "inlined.dwp").unlink()
    assert max(map(len, sample.names())) == 1


def test_a_stale_dwo_file_is_not_used(tmp_path):
    sample = Sample(shutil.copy(build_inlined(tmp_path, "-gsplit-dwarf"), tmp_path / "old"))
    build_inlined(tmp_path, "-gsplit-dwarf", "-O1", "-Dserve=renamed", "-Dmix=renamed")
    assert max(map(len, sample.names())) == 1


def test_minidebuginfo(sample, tmp_path):
    need("xz")
    mini = split_debug(sample.program, tmp_path / "mini")
    run("strip", "--strip-debug", mini)
    run("xz", mini)
    run("objcopy", f"--add-section=.gnu_debugdata={mini}.xz", sample.program)
    assert sample.names() == [[(chain[-1][0], "", 0)] for chain in sample.truth]


def section_range(path, name):
    row = next(
        line for line in run("objdump", "-h", path).stdout.splitlines() if f" {name} " in line
    )
    size, offset = (int(row.split()[column], 16) for column in (2, 5))
    return range(offset, offset + size)


@pytest.mark.parametrize("part", ["info", "abbrev", "line", "str", "rnglists"])
def test_garbled_dwarf_leaves_the_function_names(sample, part):
    image, chance = sample.program.read_bytes(), random.Random(1)
    section = section_range(sample.program, f".debug_{part}")
    for count in (1, 3, 10, 100):
        garbled = bytearray(image)
        for offset in chance.choices(section, k=count):
            garbled[offset] = chance.randrange(256)
        sample.program.write_bytes(garbled)
        assert functions(sample.program, sample.addresses) == [c[-1][0] for c in sample.truth]


def test_a_truncated_file_gives_no_wrong_name(sample):
    for size in range(sample.program.stat().st_size - 1, 0, -1500):
        os.truncate(sample.program, size)
        for name, chain in zip(functions(sample.program, sample.addresses), sample.truth):
            assert name in (None, chain[-1][0])


def spellings(stored_names):
    """What c++filt makes of each name, without versions and the suffixes of clones."""
    bare = [name.split("@")[0].split(".")[0].removeprefix("__GI_") for name in stored_names]
    output = run("c++filt", "--no-params", "--no-verbose", input="\n".join(bare) + "\n").stdout
    return dict(zip(stored_names, output.splitlines()))


@pytest.mark.parametrize("library", ["libc", "libtsan"])
def test_a_thousand_addresses_agree_with_llvm(library):
    """Lines agree exactly. A name may be another alias, or have the scope that gcc left out."""
    if library == "libc":
        path, debug_file = LIBC, build_id_path("/usr/lib/debug", LIBC)
    else:
        path = debug_file = Path(run("gcc", "-print-file-name=libtsan.so").stdout.strip())
    if not debug_file.exists() or ".debug_info" not in run("objdump", "-h", debug_file).stdout:
        pytest.skip(f"the debug information of {library} is not installed")
    addresses = random_addresses(debug_file, 1000)
    ours, theirs = chains(path, addresses), llvm_chains(debug_file, addresses)
    assert places(ours) == places(theirs)
    assert sum(len(chain) > 1 for chain in ours) > 100

    table = symbols(debug_file)
    spelt = spellings([row[0] for row in table] + [level[0] for c in theirs for level in c])
    for address, our_chain, their_chain in zip(addresses, ours, theirs):
        for (our_name, _, _), (stored, _, _) in zip(our_chain[:-1], their_chain[:-1]):
            assert f"::{our_name}".endswith(f"::{spelt[stored]}") or stored.startswith("__GI_")
        aliases = {spelt[name] for name, start, size in table if start <= address < start + size}
        assert our_chain[-1][0] in aliases
