"""What the readers make of a language's functions, and what is said where there are none."""

import gzip
import json
import re
import subprocess

import pytest
from harness import (
    MAX_CUT_BY_CHANCE,
    PROGRAMS,
    ROOT,
    build,
    info,
    need_sampler,
    parse_folded,
    record,
    stacks,
    tacho,
    warnings_of,
)
from interpreters import find_php, find_python, names, samples

# On a busy machine, the first import can be over before the interpreter is recognised.
SHOP = """import importlib, sys, cart
def total(n):
    return sum([cart.price(i) for i in range(n)])
for _ in range(int(sys.argv[1])): total(1000)
importlib.reload(cart)
"""
CART = """import functools, zlib
for i in range(400000): pass

@functools.lru_cache(maxsize=0)
def price(n):
    rounded = n * n % 97

    return rounded + len(zlib.compress(b"a")) * (n % 50 == 0) if n % 20 == 0 else rounded
def unrelated(): pass
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "shop.py").write_text(SHOP)
    (folder / "cart.py").write_text(CART)
    return record(
        folder, find_python("debian"), "-B", folder / "shop.py", 200, flags=["-F", "3001"]
    )


def report(*arguments):
    return json.loads(tacho("report", "--json", "--limit", "0", *arguments).stdout)["functions"]


def test_a_function_is_its_name_and_its_file(shop):
    rows = {(row["name"], row["library"]): row for row in report(shop)}
    assert (
        rows["<module>", "shop.py"]["total"]["share"]
        > rows["<module>", "cart.py"]["total"]["share"]
        > 0
    )
    assert rows["price", "cart.py"]["language"] == "python"
    assert [row["language"] for row in rows.values() if row["name"] == "deflate"] == [None]


def test_frames_chooses_among_the_native_frames_and_keeps_the_totals(shop):
    shown = {
        which: stacks(shop, "--frames", which, "--focus", "^price$")
        for which in ("auto", "all", "language")
    }
    assert shown["auto"] == stacks(shop, "--focus", "^price$")
    assert len({sum(counts.values()) for counts in shown.values()}) == 1
    for counts in shown.values():
        unread = [stack for stack in counts if {"[truncated]", "[unknown]"} & set(stack)]
        assert sum(map(counts.pop, unread)) <= 3 * MAX_CUT_BY_CHANCE  # at three times the rate
    assert {stack[1:] for stack in shown["language"]} <= {
        ("<module>", "total", "total.<locals>.<listcomp>", "price"),
        ("<module>", "total", "price"),
    }

    def between(stack):
        return stack[stack.index("total") + 1 : stack.index("price")]

    assert all(len(between(stack)) <= 1 for stack in shown["auto"])
    assert all("_PyEval_EvalFrameDefault" in between(stack) for stack in shown["all"])
    assert any("deflate" in stack for stack in shown["auto"])
    assert not [
        frame for stack in shown["auto"] for frame in stack if re.match(r"python[\d.]+\+0x", frame)
    ]
    refusal = tacho("report", shop, "--frames", "python", status=2).stderr
    assert "--frames takes auto, all or language, not 'python'" in refusal


def test_a_capture_that_is_exported_keeps_every_frame(shop, tmp_path):
    tacho("export", shop, "-o", tmp_path / "copy.tacho")
    assert stacks(tmp_path / "copy.tacho", "--frames", "all") == stacks(shop, "--frames", "all")
    assert stacks(tmp_path / "copy.tacho") == stacks(shop)


@pytest.mark.parametrize("name", ["pprof", "speedscope", "firefox", "svg"])
def test_exports_have_the_functions(shop, tmp_path, name):
    tacho(
        "export",
        shop,
        "--format",
        name,
        "--frames",
        "language",
        "--focus",
        "price",
        "-o",
        tmp_path / "out",
    )
    data = (tmp_path / "out").read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    assert b"price" in data and b"_PyEval_EvalFrameDefault" not in data
    assert b"cart.py" in data or name == "svg"


def test_annotate_shows_the_definition_with_its_shares(shop):
    text = tacho("annotate", "price", shop).stdout
    assert re.search(
        r"\n.* 4  @functools.*\n.* 5  def price.*\n.*% +6 +rounded =.*\n +7\n.*% +8 +return", text
    )
    assert "unrelated" not in text and "source-" not in text


def test_annotate_shows_no_text_of_another_revision(shop, tmp_path):
    (tmp_path / "cart.py").write_text("import os\n\ndef added(): pass\n" + CART)
    found = json.loads(tacho("annotate", "price", shop, "--json", "--source-dir", tmp_path).stdout)
    assert [
        line["text"].split()[0] for line in found["functions"][0]["lines"] if line["line"] == 6
    ] == ["rounded"]


def test_annotate_doubts_a_file_that_the_program_may_have_read_earlier(tmp_path, spawn):
    script = tmp_path / "work.py"
    script.write_text("def work():\n print(flush=True)\n while True: pass\nwork()\n")
    process = spawn(find_python("debian"), script, stdout=subprocess.PIPE)
    process.stdout.readline()
    script.write_text("def work():\n print(flush=True)\n return\nwork()\n")
    tacho("record", "-p", process.pid, "-d", "200ms", cwd=tmp_path)
    found = json.loads(tacho("annotate", "work", "--json", cwd=tmp_path).stdout)
    assert "source-unchecked" in [warning["key"] for warning in found["warnings"]]


def test_annotate_finds_a_method_by_its_alias(tmp_path):
    (tmp_path / "alias.php").write_text(
        "<?php\ntrait T {\n function work() {\n  for ($i = 0; $i < 3e7; $i++);\n }\n}\n"
        "class U { use T { work as renamed; } }\n(new U)->renamed();\n"
    )
    capture = record(tmp_path, *find_php("debian"), tmp_path / "alias.php")
    text = tacho("annotate", "renamed", capture).stdout
    assert "function work()" in text and "source-" not in text


def test_files_of_one_name_stay_apart_also_in_another_release(tmp_path):
    def release(name, **rounds):
        for app, count in rounds.items():
            (tmp_path / name / app).mkdir(parents=True)
            text = f"def handle():\n for i in range({count}00000): pass\nhandle()"
            (tmp_path / name / app / "views.py").write_text(text)
        # The longer one runs first, while the interpreter is being recognised.
        modules = ", ".join(f"{app}.views" for app in sorted(rounds, key=rounds.get, reverse=True))
        command = [find_python("debian"), "-B", "-c", f"import {modules}"]
        return record(tmp_path / name, *command, cwd=tmp_path / name)

    before, after = release("1", orders=30, users=90), release("2", orders=200, users=30)
    shown = [row["library"] for row in report(before) if row["name"] == "handle"]
    assert sorted(shown) == ["orders/views.py", "users/views.py"]
    rows = json.loads(tacho("diff", "--json", "--frames", "language", before, after).stdout)
    shown = [row["library"] for row in rows["functions"] if row["name"] == "handle"]
    assert sorted(shown) == ["orders/views.py", "users/views.py"]


def test_diff_follows_a_function_into_the_next_release(shop, tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)
    (tmp_path / "cart.py").write_text("\n\n" + CART.replace("n * n % 97", "sum(range(150))"))
    after = record(
        tmp_path, find_python("debian"), "-B", tmp_path / "shop.py", 200, flags=["-F", "3001"]
    )
    found = json.loads(tacho("diff", "--json", "--frames", "language", shop, after).stdout)[
        "functions"
    ]
    assert found[0]["name"] == "price" and [row["name"] for row in found].count("price") == 1


@pytest.mark.parametrize("language", ["python", "php"])
def test_the_perf_sampler_says_what_would_show_the_functions(tmp_path, language):
    need_sampler("perf")
    command = (
        [find_python("debian"), PROGRAMS / "scenes.py"]
        if language == "python"
        else [*find_php("debian"), PROGRAMS / "scenes.php"]
    )
    capture = record(tmp_path, *command, "split", 0.1, sampler="perf")
    assert "without --sampler perf" in warnings_of(capture)[f"jit-{language}"]
    assert "no-language" not in {sample.end for sample in samples(capture)}
    assert info(capture)["truncated"] <= 2 * MAX_CUT_BY_CHANCE  # exec and exit have no stack
    assert f"jit-{language}" not in warnings_of(record(tmp_path, *command, "split", 0.1))


def false_interpreter(folder, *flags):
    need_sampler("bpf")
    return build(folder / "server", "false-interpreter.c", "-rdynamic", *flags)


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["-DVERSION=0x032000f0"], "Python 3.32"),
        (["-DVERSION=0x030b00a1"], "Python 3.11"),
        (["-DVERSION=0x030c00f0"], "Python 3.12"),
        (['-DPHP="9.0.1"'], "PHP 9.0"),
        (['-DPHP="8.2.1"', "-DZTS"], "PHP 8.2 with thread safety"),
        (['-DV8="19.6.1.2"'], "V8 19.6"),
    ],
    ids=["newer", "alpha", "other layout", "newer PHP", "thread-safe PHP", "newer V8"],
)
def test_an_unknown_build_gets_native_stacks_and_a_note(tmp_path, flags, named):
    capture = record(tmp_path, false_interpreter(tmp_path, *flags), 1, 100)
    assert f"/server is a build of {named} that this" in warnings_of(capture)["unknown-runtime"]
    assert not [sample for sample in samples(capture) if names(sample)]
    assert info(capture)["truncated"] <= MAX_CUT_BY_CHANCE


@pytest.mark.parametrize("flag", ["-DVERSION=0x030b00f0", '-DPHP="8.2.1"'], ids=["python", "php"])
def test_hostile_memory_costs_no_sample(tmp_path, flag):
    capture = record(tmp_path, false_interpreter(tmp_path, flag), 7, 1500, flags=["-F", "999"])
    assert not {"worker-failed", "lost", "unknown-runtime"} & set(warnings_of(capture))
    assert [sample for sample in samples(capture) if names(sample)], "it was never read"
    tacho("export", capture, "--format", "html", "-o", tmp_path / "page.html")


def test_a_stored_capture_with_both_languages_reads_the_same():
    fixtures = ROOT / "tests" / "fixtures"
    stored = parse_folded((fixtures / "languages.folded").read_text())
    assert stacks(fixtures / "languages.tacho", "--frames", "all") == stored
    assert {row["language"] for row in report(fixtures / "languages.tacho")} == {
        None,
        "python",
        "php",
    }
