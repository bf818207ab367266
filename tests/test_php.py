"""PHP's functions between the native ones, in each version, with no flag."""

import json
import re
from pathlib import Path

import pytest
from harness import PROGRAMS, ROOT, need, run, tacho, warnings_of
from interpreters import (
    CONDA_PHPS,
    PHP_JIT,
    assert_split,
    attach,
    find_php,
    fraction,
    legible,
    names,
    play,
    samples,
    under,
    versions,
)

SCENES = PROGRAMS / "scenes.php"
FAST = ["-F", "7001"]
MODES = {
    "opcache": ["-d", "opcache.enable_cli=1", "-d", "opcache.jit=off"],
    "tracing": [*PHP_JIT, "opcache.jit=tracing"],
    "function": [*PHP_JIT, "opcache.jit=function"],
}


@pytest.fixture(params=versions(*CONDA_PHPS))
def php(request):
    return find_php(request.param)


@pytest.fixture(params=["plain", "tracing", *versions("opcache", "function")[1:]])
def mode(request):
    return MODES.get(request.param, [])


def ask(php, text):
    return run(*php, "-r", f"echo {text};").stdout


def test_the_layout_is_that_of_the_headers(php):
    need("gcc")
    prefix = Path(ask(php, "PHP_PREFIX")) / "include" / "php"
    headers = [*prefix.glob("main/php.h"), *prefix.glob("*/main/php.h")]
    if not headers:
        pytest.skip("PHP's headers, as of php-dev, are not installed")
    row = run(ROOT / "tools/layouts/print-row", "php", headers[0].parents[1]).stdout
    assert row in (ROOT / "symbolizer/runtimes/php/layouts.inc").read_text()


@pytest.mark.once
def test_a_known_split(php, mode, tmp_path):
    capture = play(tmp_path, php + mode, "split", 0.9, FAST)
    assert_split(capture)
    assert not {"jit-php", "unknown-frames"} & set(warnings_of(capture))


def test_attaching(php, mode, tmp_path, spawn):
    assert_split(attach(tmp_path, spawn, [*php, *mode, SCENES, "split", 600], *FAST))


def test_lines_are_those_of_the_backtrace(php, mode, tmp_path):
    found = legible(under(samples(play(tmp_path, php + mode, "lines")), "spin"))
    told = json.loads((tmp_path / "output").read_text())[::-1]

    # An entry has the function that was called, and the line of its caller.
    functions = [
        "::".join(filter(None, [e.get("class"), re.sub(":.*}", "}", e["function"])])) for e in told
    ]
    for sample in found:
        own = [frame for frame in sample.frames if frame.language == "php"]
        assert names(sample) == ["{main}", *functions, "spin_to_end", "spin"]
        assert [frame.line for frame in own[: len(told)]] == [e.get("line", 0) for e in told]
        assert sample.is_whole
    assert functions[1:4] == ["delegate_twice", "delegate", "Größe::produce"]
    assert "secret_name" not in tacho("dump", tmp_path / "capture.tacho").stdout


def test_a_loop_has_each_of_its_lines_or_none(php, mode, tmp_path):
    """PHP stores its instruction only before a call, which this loop never makes."""
    found = under(samples(play(tmp_path, php + mode, "split"), "--frames", "language"), "spin")
    text = SCENES.read_text().splitlines()
    lines = [text[sample.frames[-1].line - 1] if sample.frames[-1].line else "" for sample in found]
    has_jit = "opcache.jit=off" not in mode and mode and ask(php, "PHP_MAJOR_VERSION") != "7"
    if has_jit:
        assert fraction(lines, lambda line: line == "") > 0.8
    else:
        assert min(fraction(lines, lambda line: sign in line) for sign in ("+=", "^=", "-=")) > 0.1


def test_calls_to_c_and_back_are_in_order(php, mode, tmp_path):
    capture = play(tmp_path, php + mode, "through_c")
    expected = ["{main}", "through_c", "usort", "compare", "spin"]
    for sample in legible(under(samples(capture), "spin")):
        # opcache runs PHP itself while it records a trace.
        functions = [
            f.function for f in sample.frames if not re.match("zend_jit|opcache", f.function)
        ]
        assert functions[functions.index("{main}") :][:5] == expected and sample.is_whole
    for sample in legible(under(samples(capture, "--frames", "all"), "spin")):
        kept = [
            f.function for f in sample.frames if f.language or f.function == "zend_call_function"
        ]
        assert kept == [*expected[:3], "zend_call_function", *expected[3:]]


@pytest.mark.parametrize(("scene", "function"), [("digest", "md5"), ("pattern", "preg_match")])
def test_a_built_in_function_has_a_frame(php, mode, tmp_path, scene, function):
    found = under(samples(play(tmp_path, php + mode, scene)), scene)
    inside = [sample for sample in found if len(names(sample)) == 3]
    if scene == "digest" or inside[50:]:
        assert fraction(found, lambda sample: names(sample) == ["{main}", scene, function]) > 0.9
    assert fraction(found, lambda sample: sample.frames[-1].language is None) > 0.9
    assert fraction(found, lambda sample: sample.is_whole) > 0.95


def test_no_value_comes_as_a_name_or_a_path(php, tmp_path):
    capture = play(tmp_path, [*php, "-d", "allow_url_include=1"], "values")
    found = under(samples(capture), "spin")
    assert "secret" not in str(found)
    for sample in legible(found):
        assert names(sample)[:4] == ["{main}", "values", "{main}", "Proxy::__call"]


def test_recursion_is_whole_up_to_the_limit(php, tmp_path):
    def spinning(scene):
        capture = play(tmp_path, php, scene, 0.3, ["-F", "299"])
        return legible(under(samples(capture), "spin", at_least=20))

    expected = ["{main}", "deep", *["recurse"] * 900, "spin_to_end", "spin"]
    for sample in spinning("deep"):
        assert sample.is_whole and names(sample) == expected
    for sample in spinning("too_deep"):
        assert not sample.is_whole and sample.frames[0].function == "recurse"


def test_a_fibre_goes_on_in_the_function_that_resumed_it(php, tmp_path):
    if ask(php, "class_exists('Fiber')") != "1":
        pytest.skip("fibres came with PHP 8.1")
    expected = ["{main}", "fibre", "Fiber::start", "in_fibre", "spin_to_end", "spin"]
    found = legible(under(samples(play(tmp_path, php, "fibre")), "spin"))
    assert {(sample.is_whole, *names(sample)) for sample in found} == {(True, *expected)}


def test_no_line_is_wrong_while_code_comes_and_goes(php, tmp_path):
    found = legible(under(samples(play(tmp_path, php, "churn", 0.4, FAST)), "spin"))
    for sample in found:
        code, witness = [frame for frame in sample.frames if frame.language][2:4]
        assert code.source.endswith("eval()'d code")
        assert witness.function == f"witness{code.line - 1}"
