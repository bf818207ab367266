"""Each runtime gets its own remedy, or is told that its functions are not shown."""

import os
import re
import shlex

import conda_forge
import pytest
from harness import (
    MAX_CUT_BY_CHANCE,
    build,
    count_cut,
    is_whole,
    need,
    need_sampler,
    record_runtime,
    share,
    stacks,
    tacho,
    warnings_of,
)

C_FLAGS = re.compile("-fasynchronous|-fno-omit")


def attempt(folder, *command, sampler=None, **variables):
    """The warnings and the stacks."""
    need(command[0])
    environment = os.environ | variables
    capture = record_runtime(
        folder, *command, flags=["--no-inline"], sampler=sampler, env=environment
    )
    found = warnings_of(capture)
    assert all(str(found).count(flag) <= 1 for flag in ("--perf-basic-prof", "DumpPerfMapAtExit"))
    assert not C_FLAGS.search(str(found))
    return found, stacks(capture)


@pytest.mark.parametrize(
    "key, command",
    [
        ("jit-ruby", "ruby --disable-gems -e 'def f(n) = n < 2 ? n : f(n - 1) + f(n - 2); f(28)'"),
        ("jit-perl", "perl -e 'sub f { $_[0] < 2 ? 1 : f($_[0] - 1) + f($_[0] - 2) } f(24)'"),
        (
            "jit-lua",
            "lua5.4 -e 'function f(n) return n < 2 and 1 or f(n - 1) + f(n - 2) end f(28)'",
        ),
        ("jit-luajit", "luajit -e 'local sum = 0 for i = 1, 3e7 do sum = sum + i % 7 end'"),
    ],
)
def test_an_interpreter_whose_functions_are_not_shown(tmp_path, key, command):
    found, _ = attempt(tmp_path, *shlex.split(command))
    assert "are not shown" in found[key]
    assert not re.search("perf map|keep frame", str(found)), "it has no such switch"


def test_a_short_script_beside_a_program_is_not_worth_a_word(tmp_path, busy):
    need("perl")
    found, _ = attempt(tmp_path, "sh", "-c", f"perl -e 1; {busy} 200")
    assert "jit-perl" not in found


def test_the_jit_of_php_with_the_perf_sampler(tmp_path):
    script = tmp_path / "f.php"
    script.write_text("<?php function f($n) { return $n < 2 ? 1 : f($n - 1) + f($n - 2); } f(33);")
    settings = "enable_cli=1 jit=tracing jit_buffer_size=16M file_update_protection=0".split()
    command = ["php", *(f"-dopcache.{setting}" for setting in settings)]
    found, _ = attempt(tmp_path, *command, script, sampler="perf")
    switch = re.search(r"start php with (-d \S+),", found["unknown-frames"])[1]
    found, counts = attempt(tmp_path, *command, *switch.split(), script, sampler="perf")
    assert switch not in str(found) and share(counts, lambda stack: "$f$" in stack[-1]) > 0.3

    command += ["-dopcache.jit=function"]
    found, counts = attempt(tmp_path, *command, script, sampler="perf")
    # Up to PHP 8.3, this code cannot be followed.
    if remedy := re.search(r"start php with (-d \S+)", found.get("truncated", "")):
        found, counts = attempt(tmp_path, *command, *remedy[1].split(), script, sampler="perf")
    assert "start php with" not in found.get("truncated", "")
    assert count_cut(counts) <= 2 * MAX_CUT_BY_CHANCE  # exec and exit have no stack


@pytest.mark.long
def test_the_jit_of_ruby(tmp_path):
    ruby = conda_forge.install("ruby>=3.3") / "bin" / "ruby"
    script = ["--disable-gems", "-e", "def f(n) = n < 2 ? n : f(n - 1) + f(n - 2); f(34)"]
    found, _ = attempt(tmp_path, ruby, "--yjit", *script)
    switch = re.search(r"start ruby .* with (\S+)", found["unknown-frames"])[1]
    found, counts = attempt(tmp_path, ruby, switch, *script)
    assert switch not in str(found)
    assert share(counts, lambda stack: is_whole(stack) and "f@" in stack[-1]) > 0.3


def test_the_jit_of_luajit(tmp_path):
    script = ["-e", "local t = {} for i = 1, 1e6 do t[i % 999] = tostring(i + 0.5) end"]
    found, _ = attempt(tmp_path, "luajit", *script)
    switch = re.search(r"start luajit with (\S+)", found["truncated"])[1]
    _, counts = attempt(tmp_path, "luajit", switch, *script)
    assert share(counts, is_whole) > 0.97


def test_a_fibre_of_ruby_has_a_root_of_its_own(tmp_path):
    work = "Fiber.new { 3_000_000.times { |i| i.to_s } }.resume"
    _, counts = attempt(tmp_path, "ruby", "--disable-gems", "-e", work)
    assert share(counts, is_whole) > 0.95


@pytest.mark.long
def test_julia(tmp_path):
    julia = conda_forge.install("julia") / "bin" / "julia"
    script = "f(n) = foldl((h, i) -> xor(h * 31, i) + h >> 3, 1:n); println(f(2 * 10^8))"
    home = {"JULIA_DEPOT_PATH": f"{tmp_path}:", "JITDUMPDIR": str(tmp_path)}
    found, _ = attempt(tmp_path, julia, "-e", script, **home)
    name, value = re.search(r"start julia with (\w+)=(\w+)", found["jit-julia"]).groups()
    found, counts = attempt(tmp_path, julia, "-e", script, **home, **{name: value})
    assert "jit-julia" not in found and share(counts, lambda stack: "julia_f" in stack[-1]) > 0.1


@pytest.mark.long
def test_numba(tmp_path):
    python = conda_forge.install("numba") / "bin" / "python3"
    script = """import numba
@numba.njit
def f(n):
    h = 1
    for i in range(n): h = (h * 31 + i) % 1000003
    return h
f(40_000_000)"""
    found, _ = attempt(tmp_path, python, "-c", script)
    assert "numba compiled have no names" in found["jit-numba"]
    assert not re.search("switched on|keep frame", str(found)), "it has no such switch"


def test_a_runtime_that_tacho_does_not_know(tmp_path):
    program = str(build(tmp_path / "tiny-jit", "tiny-jit.c"))
    reasons = {}
    for way in ("none", "dump"):
        attempt(tmp_path, program, way)
        reasons[way] = tacho("info", cwd=tmp_path).stdout
    assert "perf map or jitdump switched on" in " ".join(reasons["none"].split())
    assert "no-jit-name" not in reasons["dump"]


def test_erlang(tmp_path):
    work = "lists:sort([X * 7919 rem 100003 || X <- lists:seq(1, 600000)]), halt()."
    command = ["erl", "+S", "1", "+sbwt", "none", "-noshell", "-eval", work]
    found, _ = attempt(tmp_path, *command)
    switch = re.search(r"start the VM with (\S+ \S+)", found["jit-erlang"])[1]
    assert switch in found.get("truncated", switch)
    found, counts = attempt(tmp_path, *command, *switch.split())
    assert "jit-erlang" not in found and switch not in str(found)
    assert share(counts, lambda stack: "lists:" in stack[-1]) > 0.02
    merging = {stack: n for stack, n in counts.items() if "merge" in stack[-1]}
    assert share(merging, lambda stack: stack[1].endswith(":normal_exit/0_[j]")) > 0.9


def test_node(tmp_path):
    script = ["-e", "let sum = 0; for (let i = 0; i < 3e7; i++) sum = (sum * 31 + i) % 1000003"]
    found, _ = attempt(tmp_path, "node", *script, sampler="perf")
    switches = re.findall(r"--[\w-]+", found["jit-node"].partition("start node")[2])
    assert "jit-node" not in attempt(tmp_path, "node", *switches, *script, sampler="perf")[0]
    need_sampler("bpf")
    assert "jit-node" not in attempt(tmp_path, "node", *script)[0]
