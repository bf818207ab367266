"""`tacho annotate --asm`, with objdump as the judge."""

import json
import re
import shutil

import known
import pytest
import workloads
from harness import PROGRAMS, ROOT, build, need, need_x86, record, run, tacho
from known import SERVER, samples

# What the two spell differently: other names of one condition, and Intel's names for long forms.
CONDITIONS = dict(z="e", nz="ne", nb="ae", nbe="a", nl="ge", nle="g")
PREFIXES = {"cs", "ds", "data16", "bnd", "notrack", "lock", "rep", "repz", "repnz", "addr32"}


def annotate(capture, function, *options):
    result = json.loads(tacho("annotate", "--asm", "--json", function, capture, *options).stdout)
    problems = [w["text"] for w in result["warnings"] if w["key"] == "no-instructions"]
    return result["functions"][0], " ".join(problems)


def hottest_functions(capture):
    functions = json.loads(tacho("report", "--json", "--no-inline", capture).stdout)["functions"]
    return [f for f in functions if f["self"]["samples"] and (f["file"] or "").startswith("/")]


def mnemonic(text):
    word = next(word for word in text.split() if word not in PREFIXES)
    start, condition = re.fullmatch("(j|set|cmov|)(.*)", word).groups()
    return start + CONDITIONS.get(condition, condition) if start else word.replace("movabs", "mov")


def objdump(path, first, end):
    need("objdump")
    need_x86("to compare in Intel's syntax")
    range_ = [f"--start-address={first}", f"--stop-address={end}"]
    text = run("objdump", "-dz", "-Mintel", "--no-show-raw-insn", *range_, path).stdout
    return {int(at, 16): rest for at, rest in re.findall(r"(?m)^ *([0-9a-f]+):\t(.*)", text)}


def check_with_objdump(function, path):
    """Returns how many instructions there are, and how many have the same mnemonic."""
    ours = {int(each["address"], 16): each for each in function["instructions"]}
    theirs = objdump(path, min(ours), max(ours) + ours[max(ours)]["size"])
    for address, each in ours.items():
        assert address in theirs and (address + each["size"] in theirs or address == max(ours))
        if direct := re.fullmatch(
            r"(?:call|j\w+) +(?:0x)?([0-9a-f]+)(?: <(.*)>)?", theirs[address]
        ):
            assert int(each["target_address"], 16) == int(direct[1], 16)
            if re.fullmatch(r"\w+@plt", direct[2] or ""):
                assert each["target"] == direct[2]
    assert sum(each["self"]["samples"] for each in ours.values()) == function["self"]["samples"]
    return len(ours), sum(mnemonic(ours[at]["text"]) == mnemonic(theirs[at]) for at in ours)


def bounds_of(program, symbol):
    line = re.search(rf"(?m)^(\w+) (\w+) . {symbol}$", run("nm", "-S", program).stdout)
    return int(line[1], 16), int(line[1], 16) + int(line[2], 16)


def span_of(function):
    first, last = function["instructions"][0], function["instructions"][-1]
    return int(first["address"], 16), int(last["address"], 16) + last["size"]


@pytest.fixture(scope="module")
def numeric(tmp_path_factory):
    folder = tmp_path_factory.mktemp("numeric")
    program = build(folder / "numeric", "numeric.c", "-g")
    return program, record(folder, program, 300)


def test_the_hot_instruction_of_a_loop(numeric):
    program, capture = numeric
    function, problem = annotate(capture, "roots", "--no-inline")
    count, same = check_with_objdump(function, program)
    assert count - same <= 1 and not problem and span_of(function) == bounds_of(program, "roots")

    # Which instruction of the chain gets the samples depends on the processor.
    instructions = function["instructions"]
    back = next(each for each in reversed(instructions) if each["text"].startswith("j"))
    loop = range(int(back["target_address"], 16), int(back["address"], 16) + 1)
    hottest = max(instructions, key=lambda each: each["self"]["weight"])
    assert int(hottest["address"], 16) in loop and hottest["line"] in (17, 18)
    text = tacho("annotate", "--asm", "roots", capture).stdout
    assert f"at {hottest['address']}  {hottest['text']}" in text and "skids" in text
    assert re.search(r"guess = refine \(guess, i\);\n +numeric.c:9  in refine \[i\]\n", text)
    assert re.search(r"call 0x\w+  <clock@plt>\n", text) and "(up)\n" in text


def test_a_call_has_the_total_of_its_callee(numeric):
    function, _ = annotate(numeric[1], "main")
    (call,) = [each for each in function["instructions"] if each["target"] == "roots"]
    assert call["total"]["share"] > 0.8 > call["self"]["share"]


def test_an_inlined_function_has_only_its_own_part(numeric):
    need_x86("for the names of its instructions")
    function, _ = annotate(numeric[1], "refine")
    assert {each["line"] for each in function["instructions"]} == {9}
    assert "divsd" in {mnemonic(each["text"]) for each in function["instructions"]}


@pytest.mark.parametrize("flags", [(), ("-m32",), ("-no-pie", "-fno-plt")], ids=str)
def test_a_stripped_function(tmp_path, flags):
    whole = build(tmp_path / "whole", "numeric.c", *flags)
    run("strip", "-o", tmp_path / "stripped", whole)
    capture = record(tmp_path, tmp_path / "stripped", 100)
    first, end = bounds_of(whole, "roots")
    function, _ = annotate(capture, f"stripped+{first:#x}")
    assert span_of(function) == (first, end)
    check_with_objdump(function, whole)
    called = "clock" if "-fno-plt" in flags else "clock@plt"
    assert called in {each["target"] for each in function["instructions"]}


def test_a_real_program(tmp_path):
    need("xz")
    capture = record(tmp_path, *workloads.xz(tmp_path, 0.2))
    counts = [
        check_with_objdump(annotate(capture, each["name"], "--no-inline")[0], each["file"])
        for each in hottest_functions(capture)[:4]
    ]
    count, same = map(sum, zip(*counts))
    assert count > 100 and same > 0.95 * count


def test_only_the_build_that_ran_is_shown(tmp_path):
    program = build(tmp_path / "numeric", "numeric.c", "-g")
    capture = record(tmp_path, program, 100)
    (tmp_path / "old").mkdir()
    shutil.move(program, tmp_path / "kept")
    assert "cannot be read" in annotate(capture, "roots")[1]
    build(program, "numeric.c", "-g", "-O1")
    function, problem = annotate(capture, "roots")
    assert function["instructions"] == [] and function["lines"]
    assert "no longer the build that ran" in problem

    # A debug file has the build ID, and no code.
    run("objcopy", "--only-keep-debug", tmp_path / "kept", tmp_path / "old" / "numeric")
    assert annotate(capture, "roots", "--debug-dir", tmp_path / "old")[0]["instructions"] == []
    shutil.copy(tmp_path / "kept", tmp_path / "old" / "numeric")
    function, problem = annotate(capture, "roots", "--no-inline", "--debug-dir", tmp_path / "old")
    assert check_with_objdump(function, tmp_path / "kept") and not problem


def test_a_program_without_a_build_id(tmp_path):
    capture = record(tmp_path, build(tmp_path / "numeric", "numeric.c", "-Wl,--build-id=none"), 100)
    function, problem = annotate(capture, "roots")
    assert function["instructions"] == [] and "--build-id" in problem


@pytest.mark.long
def test_stripped_go(tmp_path):
    need("go")
    program = tmp_path / "trees"
    run("go", "build", "-ldflags=-s -B 0x0123456789abcdef", "-o", program, PROGRAMS / "trees.go")
    capture = record(tmp_path, program, 100)
    for each in hottest_functions(capture)[:3]:
        assert check_with_objdump(annotate(capture, each["name"], "--no-inline")[0], program)[0] > 3


def test_code_that_is_in_no_file(tmp_path):
    script = samples(0, SERVER, ("main", "script_[j]"), 3) + samples(3, SERVER, ("fault_[k]",), 3)
    capture = known.write(tmp_path / "c", script)
    assert "generated" in annotate(capture, "script")[1]
    assert "kernel" in annotate(capture, "fault")[1]
    languages = ROOT / "tests" / "fixtures" / "languages.tacho"
    functions = json.loads(tacho("report", "--json", languages).stdout)["functions"]
    interpreted = next(each["name"] for each in functions if each["language"])
    assert "interpreted" in annotate(languages, interpreted)[1]
    (tmp_path / "folded").write_text("app;main;work 3\n")
    assert "no addresses" in annotate(tmp_path / "folded", "work")[1]
