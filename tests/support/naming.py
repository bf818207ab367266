"""Asks the namer, and other tools, for the names of ELF addresses."""

import json
import os
import platform
import random
import re
from pathlib import Path

from harness import BUILD, PROGRAMS, need, need_processor_for, run

LIBC = Path(f"/lib/{platform.machine()}-linux-gnu/libc.so.6")


def lookup(path, addresses, *flags):
    """For each address, a dict with `levels` (function, source and line) and `start`."""
    text = "".join(f"{address:x}\n" for address in addresses)
    output = run(BUILD / "tests" / "name-addresses", *flags, path, input=text, timeout=60).stdout
    return [json.loads(line) for line in output.splitlines()]


def functions(path, addresses, *flags):
    """The real function at each address, or None."""
    names = lookup(path, addresses, *flags)
    return [name["levels"][-1][0] if name["levels"] else None for name in names]


def chains(path, addresses, *flags):
    """For each address, (function, base name of the source, line) from the innermost call."""
    return [
        [(function, os.path.basename(source), line) for function, source, line in name["levels"]]
        for name in lookup(path, addresses, *flags)
    ]


def llvm_chains(path, addresses):
    """The same from llvm-symbolizer, with the names as they are stored."""
    need("llvm-symbolizer")
    text = "".join(f"{address:#x}\n" for address in addresses)
    flags = ["--output-style=JSON", "--no-demangle", f"--obj={path}"]
    return [
        [
            (level["FunctionName"], os.path.basename(level["FileName"]), level["Line"])
            for level in json.loads(line)["Symbol"]
        ]
        for line in run("llvm-symbolizer", *flags, input=text).stdout.splitlines()
    ]


def symbols(path):
    """(name, address, size) of each function with a size."""
    rows = (line.split() for line in run("nm", "-S", "--defined-only", path).stdout.splitlines())
    return [
        (row[3], int(row[0], 16), int(row[1], 16))
        for row in rows
        if len(row) == 4 and row[2] in "tTwWi"
    ]


def span(path, function):
    """The addresses of a function."""
    start, size = next(row[1:] for row in symbols(path) if row[0] == function)
    return range(start, start + size)


def random_addresses(path, count):
    """Addresses inside functions, spread as the code is, and the same each time."""
    chance = random.Random(1)
    spans = sorted({row[1:] for row in symbols(path)})
    picked = chance.choices(spans, weights=[size for _, size in spans], k=count)
    return [start + chance.randrange(size) for start, size in picked]


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path, status=None).stdout)[1]


def build_id_path(folder, program):
    """Where a build-ID tree in FOLDER has the program's debug file."""
    identity = build_id(program)
    return Path(folder) / ".build-id" / identity[:2] / f"{identity[2:]}.debug"


def split_debug(program, debug_file, *flags):
    """Moves a program's symbols and DWARF to a file of their own."""
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", *flags, program, debug_file)
    run("strip", program)
    return debug_file


def build_inlined(folder, *flags, compiler="g++"):
    """Builds programs/inlined.cc, which has two units, with DWARF as FOLDER/inlined."""
    need(compiler)
    need_processor_for(*flags)
    sources = [PROGRAMS / "inlined.cc", PROGRAMS / "inlined-other.cc"]
    flags = ["-O2", "-g", "-fno-exceptions", *flags]
    run(compiler, *flags, "-o", "inlined", *sources, cwd=folder)
    return folder / "inlined"
