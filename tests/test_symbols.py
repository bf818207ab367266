"""Function names from symbol tables, unwind entries, PLT stubs and Go's table."""

import itertools
import os
import re
import shutil

import pytest
from harness import BUILD, PROGRAMS, build, need, need_x86, run
from naming import LIBC, chains, functions, llvm_chains, lookup, span, symbols


def all_symbols(path, *flags):
    rows = (line.split() for line in run("nm", "--defined-only", *flags, path).stdout.splitlines())
    return {row[2]: int(row[0], 16) for row in rows}


def library_of(folder, names):
    """A library with a function for each name, and their addresses."""
    body = '.file "names.s"\n' + "".join(
        f'.type "{name}", @function\n"{name}": ret\n.size "{name}", 1\n' for name in names
    )
    (folder / "names.s").write_text(body)
    run("gcc", "-shared", "-nostdlib", "-o", folder / "names.so", folder / "names.s")
    found = all_symbols(folder / "names.so")
    return folder / "names.so", [found[name] for name in names]


def test_the_best_known_alias_wins():
    wanted = ["malloc", "free", "calloc", "read", "write", "fopen", "printf", "pthread_mutex_lock"]
    found = {name.split("@@")[0]: at for name, at in all_symbols(LIBC, "-D").items()}
    for flags in ([], ["--no-inline"]):
        assert functions(LIBC, [found[name] for name in wanted], *flags) == wanted


def test_symbols_are_spelt_as_in_the_source(tmp_path):
    spelling = {
        "parse.cold": "parse",
        "scan.isra.0.constprop.3": "scan",
        "emit.part.0": "emit",
        "local.llvm.1234567": "local",
        "copy.avx2": "copy.avx2",
        "__GI_memchr": "memchr",
        "_ZN4shop4TillIiE3addEi.cold": "shop::Till<int>::add",
        "_ZNK4shop4TillIiEclEv": "shop::Till<int>::operator()",
        "_ZN12_GLOBAL__N_14workEv": "(anonymous namespace)::work",
        "_ZN4core3fmt5write17h0123456789abcdefE.llvm.77": "core::fmt::write",
        "_ZN32_$LT$a..part..B$u20$as$u20$C$GT$3run17h0123456789abcdefE": ("<a::part::B as C>::run"),
        "_RNvNtCs1234_4shop4till3add": "shop::till::add",
        "solve._omp_fn.1": "solve._omp_fn.1",
        "_ZN4shop3sumEi._omp_fn.0.cold": "shop::sum._omp_fn.0",
        "_D4shop3addFiZv": "shop.add",
        "_D3app5solveFiZ5firstMFNbNiZv": "app.solve.first",
        "_D3app__T4spinTlZQiFNbNilZv": "app.spin!(long).spin",
        "_D3app4Tree4sizeMxFZ4walkMFZv": "app.Tree.size.walk",
        "app.Tree.clone": "app.Tree.clone",
        "app.Tree.part": "app.Tree.part",
        "app.Tree.cold": "app.Tree.cold",
        "parse": "parse",
        "parse.warm": "parse",
        "cache.warm.fill": "cache.warm.fill",
        "app.Tree.warm": "app.Tree.warm",
        "nested.0": "nested",
        "__solver_MOD_relax": "solver::relax",
        "camlStdlib__List__assoc_opt_377": "Stdlib.List.assoc_opt",
        "camlStdlib__List.map_12": "Stdlib.List.map",
        "camlM__$2b$2b_83": "M.++",
        "uv__io_poll": "uv__io_poll",
        "sha__block_256": "sha__block_256",
        "FT_get_info": "FT_get_info",
        "_Znot_mangled_after_all": "_Znot_mangled_after_all",
    }
    library, addresses = library_of(tmp_path, list(spelling))
    assert functions(library, addresses) == list(spelling.values())
    assert functions(library, addresses[6:8], "--signatures") == [
        "shop::Till<int>::add(int)",
        "shop::Till<int>::operator()() const",
    ]


@pytest.mark.parametrize(
    "spelling",
    [
        {
            "__gnat_finalize": "__gnat_finalize",
            "_ada_demo": "demo",
            "demo__calc__step.4": "demo.calc.step",
            "demo__workerTKB.1.cold": "demo.worker",
            30 * "aSO__" + "b": 30 * "aSO__" + "b",
            "ada__text_io__get__4": "ada.text_io.get",
        },
        {
            "NimMain": "NimMain",
            "leaf__app_3": "leaf",
            "addInt__stdZprivateZdigitsutils_u164": "addInt",
            "eqeq___system_27": "==",
            "X5BX5Deq___tables_9": "[]=",
        },
        {
            "stg_upd_frame_info": "stg_upd_frame_info",
            "base_GHCziBase_zpzp_info": "GHC.Base.++",
            "Main_zdwgozq_info": "Main.$wgo'",
            "Main_Leaf_con_info": "Main.Leaf_con",
        },
    ],
    ids=["ada", "nim", "haskell"],
)
def test_a_language_is_known_by_its_runtime(tmp_path, spelling):
    library, addresses = library_of(tmp_path, list(spelling))
    assert functions(library, addresses) == list(spelling.values())


def test_constrained_templates_of_cxx20(tmp_path):
    if "#define TACHO_HAVE_LIBCXXABI" not in (BUILD / "config.h").read_text():
        pytest.skip("this build has no libc++abi")
    spelling = {
        "_Z3hotITkSt8integrallET_S0_": "hot<long>",
        "_ZN4shop3sumITnDaLi3EEEiv": "shop::sum<3>",
        "_ZN4shop3addIiQ5SmallIT_EEEvS1_": "shop::add<int>",
    }
    library, addresses = library_of(tmp_path, list(spelling))
    assert functions(library, addresses) == list(spelling.values())
    assert functions(library, addresses[:1], "--signatures") == ["hot<long>(long)"]


def test_long_names_are_demangled(tmp_path):
    word = "w" * 200_000
    long_names = {
        f"_ZN4shop{len(word)}{word}Ev": f"shop::{word}",
        f"_RNvC4shop{len(word)}{word}": f"shop::{word}",
        f"_ZN4shop{len(word)}{word}17h0123456789abcdefE": f"shop::{word}",
        "_Z1fI" + "1AI" * 200 + "i" + "E" * 201 + "vv": "f<" + "A<" * 200 + "int>" + " >" * 200,
        "_Z1fI" + "1AI" * 2000 + "i" + "E" * 2001 + "vv": "f<...>",
        "_Z1gI" + "i" * 5000 + "Evv": "g<...>",
    }
    # Each argument holds the one before it twice, so this stands for gigabytes.
    doubling = "".join(f"S0_IS{digit}_S{digit}_E" for digit in "123456789ABCDEFGHIJKLMNOPQRSTUVW")
    long_names[f"_Z1hI1AIiiE{doubling}Evv"] = "h<...>"
    too_deep = "_Z1fI" + "P" * 500_000 + "iEvv"
    long_names[too_deep] = too_deep
    library, addresses = library_of(tmp_path, list(long_names))
    assert functions(library, addresses) == list(long_names.values())


@pytest.mark.parametrize(
    "mangling, name",
    [
        ("legacy", "<ledger::books::Ledger<T> as ledger::books::Audit>::audit"),
        ("v0", "<ledger::books::Ledger<u32> as ledger::books::Audit>::audit"),
    ],
)
def test_rust(tmp_path, mangling, name):
    need("rustc")
    program = tmp_path / "ledger"
    flags = ["-O", "-g", *(["-Csymbol-mangling-version=v0"] if mangling == "v0" else [])]
    run("rustc", *flags, "-o", program, PROGRAMS / "ledger.rs")
    symbol = next(row[0] for row in symbols(program) if "audit" in row[0])
    if symbol.startswith("_R") != (mangling == "v0"):
        pytest.skip(f"this rustc does not use {mangling} mangling")
    found = chains(program, span(program, symbol))
    assert {chain[-1][0] for chain in found} == {name}
    assert "ledger::books::step" in {level[0] for chain in found for level in chain}


def test_symbols_without_a_size_name_only_what_is_provably_theirs(tmp_path):
    library = build(tmp_path / "unsized.so", "unsized.s", "-shared")
    places = {name: at for name, at in all_symbols(library).items() if name.startswith("at_")}
    run("strip", "-w", "-N", "at_*", library)
    assert dict(zip(places, functions(library, places.values()))) == {
        "at_after_size_zero": None,
        "at_after_size_one": None,
        "at_with_entry": "with_entry",
        "at_after_entry": None,
        "at_bare": "bare",
    }
    run("strip", library)
    assert functions(library, places.values()) == [None] * len(places)


def test_local_labels_belong_to_their_function(tmp_path):
    library = build(tmp_path / "labels.so", "labels.s", "-shared", "-nostdlib")
    found = all_symbols(library)
    places = {name: at for name, at in found.items() if not name.startswith("_")}
    owners = [name.split(".")[0] for name in places]
    assert functions(library, places.values()) == owners
    run("strip", library)
    assert lookup(library, places.values()) == [
        {"levels": [], "start": found[owner]} for owner in owners
    ]


def test_stripped_code_without_tables_is_grouped_by_its_branches(tmp_path):
    program = build(tmp_path / "shares", "shares.c", "-fno-asynchronous-unwind-tables")
    listing = run("objdump", "--disassemble", "--no-show-raw-insn", program).stdout
    code = [int(at, 16) for at in re.findall(r"^ +(\w+):\t(?!.*(?:nop|xchg))", listing, re.M)]
    spans = [span(program, function) for function in ("sixty", "thirty", "ten")]
    run("strip", program)
    for addresses in spans:
        names = lookup(program, [at for at in code if at in addresses])
        assert {name["start"] for name in names} == {addresses[0]}


def test_stripped_code_is_grouped_by_unwind_entry(tmp_path):
    program = build(tmp_path / "shares", "shares.c")
    spans = [span(program, function) for function in ("sixty", "thirty", "main")]
    run("strip", program)
    for addresses in spans:
        assert lookup(program, addresses) == [{"levels": [], "start": addresses[0]}] * len(
            addresses
        )


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_a_file_without_section_headers_keeps_its_exported_names(tmp_path, hash_style):
    flags = ["-rdynamic", f"-Wl,--hash-style={hash_style}"]
    program = build(tmp_path / "shares", "shares.c", *flags)
    addresses = [span(program, "main")[5], span(program, "_start")[5]]
    os.truncate(program, program.stat().st_size - 1000)
    assert functions(program, addresses) == ["main", "_start"]


def stub_calls(program):
    """The targets of main's calls, in order."""
    need_x86("to read its calls")
    listing = run("objdump", "--disassemble=main", program).stdout
    return [int(target, 16) for target in re.findall(r"call +([0-9a-f]+) <(?!__x86)", listing)]


@pytest.mark.parametrize(
    "linker, flags",
    [
        *itertools.product(["bfd", "gold", "lld", "mold"], ["", "-m32"]),
        ("bfd", "-m32 -fno-pie -no-pie"),
        ("bfd", "-Wl,-z,ibtplt,-z,now"),
        ("lld", "-Wl,-z,force-ibt"),
    ],
)
def test_plt_stubs(tmp_path, linker, flags):
    need(f"ld.{linker}")
    program = build(tmp_path / "stubs", "stubs.c", "-O0", f"-fuse-ld={linker}", *flags.split())
    wanted = ["picked@plt", "getpid@plt", "getppid@plt", "getuid@plt"]
    stubs = stub_calls(program)
    assert functions(program, [at + offset for offset in (0, 5, 7) for at in stubs]) == wanted * 3


def test_plt_stubs_of_a_static_program(tmp_path):
    program = build(tmp_path / "stubs", "stubs.c", "-O0", "-static")
    assert functions(program, stub_calls(program))[0] == "picked@plt"


@pytest.mark.parametrize("kind", ["plain", "cgo-pie"])
def test_go_names_lines_and_inlined_calls_survive_stripping(tmp_path, kind):
    need("go")
    program, stripped = tmp_path / "go-names", tmp_path / "stripped"
    sources = ["main.go"] if kind == "plain" else ["main.go", "cgo.go"]
    flags = ["-buildmode=pie"] if kind == "cgo-pie" else []
    flags.append("-ldflags=-compressdwarf=false")
    run("go", "build", *flags, "-o", program, *sources, cwd=PROGRAMS / "go-names")
    run("strip", shutil.copy(program, stripped))

    addresses = span(program, "main.outer")
    found = chains(stripped, addresses)
    assert [("main.inner", "main.go", 9), ("main.middle", "main.go", 13)] in [c[:2] for c in found]
    assert found == llvm_chains(program, addresses)
    assert set(functions(stripped, addresses, "--no-inline")) == {"main.outer"}
    if kind != "plain":
        assert functions(program, span(program, "in_c")[:1]) == ["in_c"]


@pytest.mark.parametrize("shift", [3, 9])
def test_go_with_more_fields_in_its_moduledata(tmp_path, shift):
    """Go 1.27 put three more words before `gofunc`, and kept the magic number."""
    need("go")
    program, moved = tmp_path / "go-names", tmp_path / "moved"
    run("go", "build", "-o", program, "main.go", cwd=PROGRAMS / "go-names")
    image = bytearray(program.read_bytes())
    table = all_symbols(program)["runtime.pclntab"].to_bytes(8, "little")
    text = all_symbols(program)["runtime.text"].to_bytes(8, "little")
    module = next(
        hit.start()
        for hit in re.finditer(re.escape(table), image)
        if image[hit.start() + 22 * 8 :].startswith(text)
    )
    at = module + 36 * 8
    image[at + shift * 8 : at + (shift + 8) * 8] = image[at : at + 8 * 8]
    image[at : at + shift * 8] = table * shift
    moved.write_bytes(image)

    addresses = span(program, "main.outer")
    found = chains(moved, addresses)
    assert max(map(len, found)) == 3 and found == chains(program, addresses)
