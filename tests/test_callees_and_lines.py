"""`report --callees` and `report --by line`."""

import json
import random
import re
from collections import Counter

import known
import pytest
from harness import ROOT, events, tacho
from known import SERVER, samples

FIXTURES = ROOT / "tests" / "fixtures"


def report(*arguments):
    return json.loads(tacho("report", "--json", *arguments).stdout)


def paths_of(nodes):
    path, found = [], {}
    for node in nodes:
        path[node["depth"] :] = [node["name"] + "_[i]" * node["inlined"]]
        found[tuple(path)] = (node["self"]["samples"], node["total"]["samples"])
    return found


def test_callees_on_the_screen(tmp_path):
    text = tacho("report", known.service(tmp_path), "--callees", "parse").stdout
    assert re.search(r"its callees\n +20\.0% +parse\n +20\.0% +20\.0% +next_token \[i\]\n", text)


@pytest.mark.parametrize("seed", range(4))
def test_random_stacks(tmp_path, seed):
    """The line of a function is the length of its name."""
    rng = random.Random(seed)
    names = ["f", "gg", "hhh", "f_[i]", "gg_[i]"]
    stacks = [("main", *rng.choices(names, k=rng.randrange(6))) for _ in range(200)]
    script = [line for i, stack in enumerate(stacks) for line in samples(i, SERVER, stack, 1)]
    capture = known.write(tmp_path / "c", script)
    plain = [[name.removesuffix("_[i]") for name in stack] for stack in stacks]

    below = [("f", *s[p.index("f") + 1 :]) for s, p in zip(stacks, plain) if "f" in p]
    totals = Counter(path[: i + 1] for path in below for i in range(len(path)))
    nodes = report(capture, "--callees", "f", "--min-percent", 0)["callees"]
    assert paths_of(nodes) == {path: (below.count(path), n) for path, n in totals.items()}
    assert nodes[0]["total"] == report(capture, "--callers", "f")["callers"][0]["total"]

    lines = report(capture, "--by", "line")["lines"]
    assert {row["line"]: (row["self"]["samples"], row["total"]["samples"]) for row in lines} == {
        len(name): (sum(p[-1] == name for p in plain), sum(name in p for p in plain))
        for name in ("main", "f", "gg", "hhh")
    }


def test_lines_on_the_screen(tmp_path):
    capture = known.service(tmp_path)
    text = tacho("report", capture, "--by", "line").stdout
    assert re.search(r"Library\n +30\.0% +30\.0% +demo\.c:8 +compress +backup\n", text)
    assert re.search(r"20\.0% +demo\.c:10 +next_token \[i\] +server\n", text)
    assert re.search(r"10\.0% +\(no line\) +page_fault \[k\]", text)
    assert " walk " not in text
    assert " walk " in tacho("report", capture, "--by", "line", "-n", 0).stdout


def test_a_wait_goes_to_the_programs_own_line():
    capture = FIXTURES / "waits.tacho"
    waited = Counter()
    for row in report(capture, "--by", "line")["lines"]:
        waited[row["name"], row["library"]] += row["waited"]["weight"]
    functions = {(f["name"], f["library"]): f["waited"] for f in report(capture)["functions"]}
    assert +waited and +waited == +Counter({key: f["weight"] for key, f in functions.items()})
    assert "Waited" in tacho("report", capture, "--by", "line").stdout


def test_lines_of_languages():
    capture = FIXTURES / "languages.tacho"
    leaves = Counter(
        (leaf["function"], leaf["source"], leaf["line"])
        for event in events(capture, "--frames", "language")
        for leaf in event.get("stack", [])[:1]
        if leaf["language"] and leaf["line"]
    )
    found = Counter()
    for row in report(capture, "--by", "line", "--frames", "language")["lines"]:
        if row["language"] and row["line"]:
            found[row["name"], row["source"], row["line"]] += row["self"]["samples"]
    assert leaves and +found == leaves
