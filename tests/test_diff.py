"""`tacho diff`, on captures whose figures are known."""

import json
import random
import re

import known
import pytest
from harness import tacho
from known import SERVER, samples


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return known.regression(tmp_path_factory.mktemp("diff"))


def changes(*arguments, part="self"):
    """The changes that noise does not explain, by function."""
    functions = json.loads(tacho("diff", "--json", *arguments).stdout)["functions"]
    return {row["name"]: row[part]["change"] for row in functions if row[part]["significant"]}


def test_shares_are_compared(pair):
    assert changes(*pair, "--shares") == pytest.approx({"parse": 0.29, "cache": -0.3})
    heading, *sections = tacho("diff", *pair, "--shares").stdout.split("\n\n")
    assert "2 times what it was" in heading
    assert re.match(r"Grew.*\n.*\n +\+29\.0 +20\.0% +200 ms +49\.0% +980 ms +parse", sections[0])
    assert sections[1].startswith("Shrank") and "cache" in sections[1]
    assert sections[2].startswith("Within sampling noise") and "write" in sections[2]


def test_absolute(pair):
    assert changes(*pair, "--absolute") == {"parse": 780e6, "cache": -300e6, "write": 520e6}
    assert changes(*pair, "--absolute", part="total")["main"] == 1e9


def test_two_draws_from_one_program_do_not_differ(tmp_path):
    chance = random.Random(1)
    names = [f"f{i}" for i in range(300)]
    for side, count in (("a", 5000), ("b", 20000)):
        drawn = chance.choices(names, [1 / (i + 1) for i in range(len(names))], k=count)
        (tmp_path / side).write_text("".join(f"app;{name} 1\n" for name in drawn))
    assert changes(tmp_path / "a", tmp_path / "b") == {}
    assert "No function's share changed" in tacho("diff", tmp_path / "a", tmp_path / "b").stdout


def test_a_shift_between_callers_shows_in_totals(tmp_path):
    for side, share in (("a", 100), ("b", 700)):
        (tmp_path / side).write_text(f"app;load;memcpy {share}\napp;store;memcpy {1000 - share}\n")
    sides = tmp_path / "a", tmp_path / "b"
    assert changes(*sides) == {}
    assert changes(*sides, part="total") == pytest.approx({"load": 0.6, "store": -0.6})


def test_a_caller_that_only_passes_a_change_on_is_left_out(tmp_path):
    for side, count in (("a", 100), ("b", 700)):
        lines = f"app;outer;inner;f {count}\napp;outer;inner;g {count}\napp;rest 500\n"
        (tmp_path / side).write_text(lines)
    text = tacho("diff", tmp_path / "a", tmp_path / "b").stdout
    assert "inner" in text and "outer" not in text


def test_builds_at_different_paths_compare(tmp_path):
    paths = [
        known.write(tmp_path / name, samples(0, (1, 1, name, name, "/"), ("main", "work"), 500))
        for name in ("old", "new")
    ]
    assert changes(*paths) == {}
    assert "old -> new" in tacho("diff", *paths, "--json").stdout


def programs(path, *parts):
    """A capture in which each program, given with its samples, runs `handle` after the last."""
    lines = []
    for pid, (name, count) in enumerate(parts, 1):
        lines += samples(len(lines), (pid, pid, name, name, "/"), ("main", "handle"), count)
    return known.write(path, lines)


def changed_files(*arguments):
    rows = json.loads(tacho("diff", "--json", "--absolute", *arguments).stdout)["functions"]
    return {
        row["library"]: row["self"]["change"] / 1e6 for row in rows if row["self"]["significant"]
    }


def test_the_rows_are_those_of_report(tmp_path):
    chance = random.Random(3)
    for _ in range(5):
        before = {name: chance.randint(300, 400) for name in ("api", "db", "cron", "old/db")}
        grown = chance.choice(list(before))
        after = [(name, count + 500 * (name == grown)) for name, count in before.items()]
        chance.shuffle(after)
        sides = programs(tmp_path / "a", *before.items()), programs(tmp_path / "b", *after)
        assert changed_files(*sides) == {grown.split("/")[-1]: 500}
    svg = tacho("diff", *sides, "--absolute", "--format", "svg").stdout
    assert svg.count("<title>handle in") == 4
    assert tacho("diff", *sides, "--format", "folded").stdout.count("main;handle ") == 1


def test_a_file_that_moved_is_found_among_others(tmp_path):
    before = programs(tmp_path / "a", ("v1/api", 300), ("v1/db", 900), ("libz.so.1.2", 600))
    after = programs(tmp_path / "b", ("libz.so.1.3", 600), ("v2/db", 900), ("v2/api", 800))
    assert changed_files(before, after) == {"api": 500}


def test_a_program_that_follows_another_is_not_its_new_build(tmp_path):
    capture = programs(tmp_path / "a", ("db", 500), ("api", 500))
    ranges = "--baseline-until", "start+500ms", "--since", "start+500ms"
    assert changed_files(capture, *ranges) == {"db": -500, "api": 500}


def test_two_ranges_of_one_input(tmp_path):
    ranges = "--baseline-until", "start+1s", "--since", "start+3s"
    expected = {"compress": 0.9, "deep": 0.1, "next_token": -0.6, "malloc": -0.4}
    assert changes(known.service(tmp_path), *ranges) == pytest.approx(expected, rel=0.01)


def test_the_ending_picks_the_format(pair, tmp_path):
    for name, start in [("d.json", "{"), ("d.txt", "Before"), ("d.folded", "main;")]:
        tacho("diff", *pair, "-o", tmp_path / name)
        assert (tmp_path / name).read_text().startswith(start)
    assert "main;parse 400 980\n" in (tmp_path / "d.folded").read_text()


def test_hostile_names_stay_text(pair, tmp_path):
    text = tacho("diff", pair[0], known.hostile(tmp_path), "--wide").stdout
    assert all(shown in text for shown in known.HOSTILE.values())


def test_refusals(pair, tmp_path):
    faults = known.write(tmp_path / "f", ["event\tpage-faults", *samples(0, SERVER, ("f",), 1)])
    assert "two captures" in tacho("diff", pair[0], status=2).stderr
    assert "later time range" in tacho("diff", "--baseline-since", "-1h", status=2).stderr
    assert "not both" in tacho("diff", *pair, "--shares", "--absolute", status=2).stderr
    assert "svg" in tacho("diff", *pair, "--format", "pprof", status=2).stderr
    assert "destroy" in tacho("diff", *pair, "--json", "-o", pair[0], status=2).stderr
    assert "page-faults" in tacho("diff", pair[0], faults, status=1).stderr
    assert "nothing to compare" in tacho("diff", *pair, "--pid", "1", status=1).stderr
