"""For any weights and rates, every export gives the shares of `report` to its own reader."""

import json
import random
import re
from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

import capture_file
import pytest
from capture_file import Sample
from harness import build, events, info, record, stacks, tacho
from readers import SVG, export, firefox, npm_file, pprof, sysprof

FUNCTIONS = [f"fn_{letter}" for letter in "abcdefgh"]

# Each gives the kind of sample, and what one of them weighs in an input of a certain rate.
MIXES = {
    "rates": ("cpu-clock", lambda rng, hertz: 10**9 // hertz),
    "skipped-periods": (
        "cpu-clock",
        lambda rng, hertz: 10**9 // hertz * rng.choice([1, 1, 2, 9]),
    ),
    "faults": ("page-faults", lambda rng, hertz: rng.choice([1, 4, 4, hertz])),
    "cycles": ("cycles", lambda rng, hertz: int(rng.lognormvariate(0, 2) * 3e9 / hertz) + 1),
}


def make_inputs(folder, mix, seed):
    """Three captures of one thread, each with its own rate and its own favourite functions.
    Returns them, and the true total share of each function."""
    rng, (kind, weigh) = random.Random(f"{mix} {seed}"), MIXES[mix]
    paths, samples = [], []
    for number, hertz in enumerate(rng.sample([19, 99, 499, 667, 999, 4000], 3)):
        names, first = rng.sample(FUNCTIONS, 4), len(samples)
        for _ in range(rng.choice([3, 40, 400])):
            frames = tuple(rng.sample(names, rng.choice([0, 1, 2, 2, 3, 3, 4])))
            samples.append(Sample(len(samples) * 10**6, frames, weigh(rng, hertz), kind))
        paths.append(capture_file.write(folder / f"{number}.tacho", samples[first:]))
    return paths, total_shares((sample.frames, sample.weight) for sample in samples)


def total_shares(weighted_stacks):
    totals, whole = Counter(), 0
    for stack, weight in weighted_stacks:
        totals.update(dict.fromkeys(stack, weight))
        whole += weight
    return {name: totals[name] / whole for name in FUNCTIONS}


def assert_same(found, truth):
    assert {name: found.get(name, 0) for name in FUNCTIONS} == pytest.approx(truth, abs=0.002)


def by_report(inputs):
    functions = json.loads(tacho("report", "--json", *inputs).stdout)["functions"]
    return {function["name"]: function["total"]["share"] for function in functions}


def by_svg(inputs):
    widths = Counter()
    for box in ElementTree.parse(export(inputs, "svg")).iter(f"{SVG}g"):
        name, percent = re.match(r"(\S+) .* ([\d.]+)%", box.findtext(f"{SVG}title")).groups()
        widths[name] += float(percent) / 100
    return widths


def by_pprof(inputs):
    rows = re.findall(r"([\d.]+)%  (\w+)$", pprof(inputs, "-top", "-nodefraction=0"), re.M)
    return {name: float(percent) / 100 for percent, name in rows}


READERS = {
    "report": by_report,
    "capture": lambda inputs: by_report([export(inputs, "capture")]),
    "folded": lambda inputs: total_shares(stacks(*inputs).items()),
    "folded-and-back": lambda inputs: by_report([export(inputs, "folded")]),
    "svg": by_svg,
    "pprof": by_pprof,
    "sysprof": lambda inputs: total_shares(sysprof(inputs)[1].items()),
}


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.parametrize("reader", READERS)
def test_shares_are_true(tmp_path, reader, mix):
    for seed in range(1 if reader in ("pprof", "sysprof") else 3):
        inputs, truth = make_inputs(tmp_path, mix, seed)
        assert_same(READERS[reader](inputs), truth)


@pytest.mark.parametrize("mix", ["rates", "cycles"])
def test_shares_are_true_in_the_firefox_profiler(tmp_path, spawn, mix):
    inputs, truth = make_inputs(tmp_path, mix, 0)
    with firefox(spawn, inputs) as ask:
        functions = ask("thread", "functions", "--thread", "t-0")["functions"]
    assert_same({row["name"]: row["totalPercentage"] / 100 for row in functions}, truth)


@pytest.mark.parametrize("mix", ["rates", "cycles"])
def test_shares_are_true_in_the_page(tmp_path, tab, mix):
    inputs, truth = make_inputs(tmp_path, mix, 0)
    tab.open(export(inputs, "html"))
    rows = re.findall(r"([\d.]+)%[^%]*?(fn_\w)", tab.text("tbody"))
    assert_same({name: float(percent) / 100 for percent, name in rows}, truth)


@pytest.mark.parametrize("mix", ["rates", "cycles"])
def test_shares_are_true_in_speedscope(tmp_path, tab, mix):
    inputs, truth = make_inputs(tmp_path, mix, 0)
    tab("goto", npm_file("speedscope/dist/release/index.html").as_uri())
    tab("setInputFiles", "#file", str(export(inputs, "speedscope")))
    tab("waitForSelector", "text=app (pid 7, tid 7)")
    tab.press("3")
    tab("waitForSelector", "text=fn_")
    rows = re.findall(r"\(\W?([\d.]+)%\)[^%]+%\)\s+(fn_\w)", tab.text("body"))
    shown = {name: float(percent) / 100 for percent, name in rows}
    # It shows whole percents.
    assert shown == pytest.approx({name: truth[name] for name in truth if truth[name]}, abs=0.0051)


def test_counts_are_samples_where_all_weigh_the_same(tmp_path):
    samples = [Sample(time, ("main",), 2000003, "cycles") for time in range(1, 8)]
    capture = capture_file.write(tmp_path / "even.tacho", samples)
    assert stacks(capture) == sysprof(capture)[1] == {("app", "main"): 7}


def test_a_folded_diff_keeps_the_share_of_many_light_stacks(tmp_path):
    before = "".join(f"app;fn_a;leaf{i} 1\n" for i in range(5000)) + "app;fn_b 5000\n"
    (tmp_path / "before").write_text(before)
    (tmp_path / "after").write_text("app;fn_a 100\napp;fn_b 900\n")
    lines = tacho("diff", "before", "after", "-f", "folded", cwd=tmp_path).stdout.splitlines()
    counts = [(stack.split(";"), int(was)) for stack, was, _ in map(str.split, lines)]
    assert total_shares(counts)["fn_a"] == pytest.approx(0.5, abs=0.002)


def test_sysprof_keeps_the_share_of_many_light_stacks(tmp_path):
    samples = [Sample(i, ("fn_a", f"leaf{i}"), 1000, "cycles") for i in range(3000)]
    samples.append(Sample(3000, ("fn_b",), 297_000_001, "cycles"))
    counts = sysprof(capture_file.write(tmp_path / "light.tacho", samples))[1]
    assert total_shares(counts.items())["fn_a"] == pytest.approx(0.01, abs=0.001)


@pytest.mark.parametrize("seed", range(4))
def test_a_sample_in_several_inputs_counts_once(tmp_path, seed):
    rng = random.Random(seed)
    samples = [
        Sample(1 + i // 4, (rng.choice(FUNCTIONS[:2]),), pid=rng.randint(1, 2)) for i in range(200)
    ]
    whole = capture_file.write(tmp_path / "whole.tacho", samples)
    parts = [
        capture_file.write(tmp_path / f"{i}.tacho", [one for one in samples if rng.random() < 0.5])
        for i in range(3)
    ]
    inputs = [whole, whole, *parts, export(whole, "capture", "--pid", "1")]
    rng.shuffle(inputs)
    assert stacks(*inputs) == stacks(whole)
    elsewhere = [replace(sample, host="there") for sample in samples]
    assert stacks(whole, capture_file.write(tmp_path / "there.tacho", elsewhere)).total() == 400


def test_folded_text_counts_once_for_each_file(tmp_path):
    for name in ("one", "two"):
        (tmp_path / name).write_text("app;main 5\n")
    (tmp_path / "link").symlink_to("one")
    assert stacks(*(tmp_path / name for name in ("one", "two", "link", "one"))).total() == 10


def test_a_recording_counts_once_beside_a_copy_with_better_names(tmp_path):
    program = build(tmp_path / "shares", "shares.c", "-g")
    capture = record(tmp_path, program, 100, flags=["--no-inline"])
    better = tmp_path / "better.tacho"
    tacho("export", capture, "--command-lines", "-o", better)
    assert events(better) == events(capture), "an export keeps the addresses"
    tacho("symbolize", better)
    assert events(better) != events(capture)
    assert len(events(capture, better)) == len(events(capture))
    assert stacks(capture, better).total() == stacks(capture).total() >= info(capture)["samples"]
