"""The true stack before every instruction of arm64 programs, from a perf.data, on any machine."""

import functools
from pathlib import Path

import pytest
from arm64_steps import IP, LINK, PAGE, record_steps
from harness import PROGRAMS, ROOT, events, need, run, tacho

CROSS_CC = ROOT / "tools" / "cross-cc"
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
NO_FP = "-fomit-frame-pointer"
SIGNED = "-mbranch-protection=standard"
BUILDS = {
    "plain": (),
    "unoptimised": ("-O0",),
    "no-fp": (NO_FP,),
    "fp-in-leaves": ("-mno-omit-leaf-frame-pointer",),
    "signed": (SIGNED,),
    "signed-in-one-instruction": (SIGNED, "-march=armv8.3-a", NO_FP),
    "debug-frame": ("-g", "-gline-tables-only", *NO_TABLES),
    "only-fp": NO_TABLES,
    "neither": (NO_FP, *NO_TABLES),
    "neither-signed": (NO_FP, SIGNED, *NO_TABLES),
}
LINKS = {
    "lazy": (),
    "protected": (SIGNED, "-Wl,-z,force-bti,-z,pac-plt,-z,now"),
    "static": ("-static",),
}


@functools.cache
def sysroot():
    need("clang", "qemu-aarch64")
    return Path(run(CROSS_CC, "-print-sysroot").stdout.strip())


def build(folder, source, *flags):
    sysroot()
    program, source = folder / "app", PROGRAMS / "arm64" / source
    run(CROSS_CC, "-O2", "-fno-pie", "-no-pie", "-Wl,--build-id", "-o", program, source, *flags)
    return program


def unwind(program, *arguments):
    """Each step, with its sample."""
    data, steps = record_steps(program, sysroot(), *arguments)
    samples = [event for event in events(data, "--no-inline") if event["type"] == "sample"]
    assert len(samples) == len(steps) > 100
    return list(zip(steps, samples))


def assert_true_stacks(pairs):
    """A frame's address is inside its call. Every file is mapped at the start of a page."""
    faults = []
    for step, sample in pairs:
        names = [frame["function"] for frame in sample["stack"]]
        found = [int(frame["address"], 16) % PAGE for frame in sample["stack"]]
        true = [at % PAGE for at in (step.regs[IP], *(at - 1 for at in step.returns[::-1]))]
        if (sample["end"], found[:-3], names[-1]) != ("entry", true, "_start"):
            faults.append((hex(step.regs[IP]), sample["end"], names))
    assert not faults, faults


@pytest.mark.parametrize("name", BUILDS)
def test_every_instruction_of_compiled_code(tmp_path, name):
    pairs = unwind(build(tmp_path, "steps.c", *BUILDS[name]))
    assert_true_stacks(pairs)
    if "signed" in name:
        assert any(step.regs[LINK] >> 48 for step, _ in pairs)


@pytest.mark.parametrize("name", LINKS)
def test_every_instruction_on_the_way_through_the_c_library(tmp_path, monkeypatch, name):
    monkeypatch.setenv("QEMU_CPU", "cortex-a72")  # Debian 12's start files are not protected.
    pairs = unwind(build(tmp_path, "steps.c", *LINKS[name]), "with the library")
    assert_true_stacks(pairs)
    leaves = {sample["stack"][0]["function"] for _, sample in pairs}
    assert "compare" in leaves and (name == "static" or "qsort@plt" in leaves)


def test_every_instruction_of_assembly(tmp_path):
    assert_true_stacks(unwind(build(tmp_path, "assembly.c")))


def test_listing(tmp_path):
    data, _ = record_steps(build(tmp_path, "steps.c", SIGNED), sysroot())
    text = tacho("annotate", "--asm", "ends_in_jump", data).stdout
    for expected in ("paciasp", "stp x29, x30, [sp", "<leaf_with_frame>", "autiasp"):
        assert expected in text, text
