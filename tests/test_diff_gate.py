"""`diff` with several runs, as a gate, by groups, and against an earlier day."""

import json
import os
import random
import subprocess

import capture_file
import known
import pytest
import weeks
from harness import BUILD, PROGRAMS, build, record, tacho
from weeks import DAY, Unit, serve


def diff(*arguments, **options):
    return json.loads(tacho("diff", "--json", *arguments, **options).stdout)


def write_run(path, number=0, **milliseconds):
    """A command that ran to its end."""
    lines, time_ms = [], 100_000 * number
    for function, count in milliseconds.items():
        lines += [
            f"count\t{round(count)}",
            *known.samples(time_ms, known.SERVER, ("main", function), 1),
        ]
        time_ms += round(count)
    return known.write(path, [*lines, f"lost\t{time_ms}\t0"])


def write_sides(folder, before, after):
    sides = [
        [write_run(folder / f"{side}{i}", 10 * side + i, **run) for i, run in enumerate(runs)]
        for side, runs in enumerate((before, after))
    ]
    return [*sides[0], "--after", *sides[1], "--absolute"]


def runs(*totals):
    return [{"work": total, "steady": 1000} for total in totals]


@pytest.mark.parametrize(
    "before, after, status, words",
    [
        (runs(9000), runs(11500), 3, "Failed: CPU time grew by 25.0%"),
        (runs(9000), runs(9500), 0, "Passed: CPU time grew by 5.0%"),
        (runs(9000), runs(4000), 0, "shrank by 50.0%"),
        ([{"work": 20}], [{"work": 25}], 0, "may be noise"),
        (runs(8900, 9000, 9100), runs(11400, 11500, 11600), 3, "grew by 25.0%"),
        (runs(6000, 9000, 12000), runs(8500, 11500, 14500), 0, "may be noise"),
        (runs(8900, 9000, 9100, 9000), runs(11500), 3, "grew by 25.0%"),
    ],
)
def test_the_gate_fails_for_a_growth_past_the_limit_and_the_noise(
    tmp_path, before, after, status, words
):
    arguments = [*write_sides(tmp_path, before, after), "--fail-above", "10%"]
    assert words in " ".join(tacho("diff", *arguments, status=status).stdout.split())
    assert diff(*arguments, status=status)["gate"]["failed"] == (status == 3)
    assert words in tacho("diff", *arguments, "-o", tmp_path / "d.svg", status=status).stderr


def test_the_margin_is_that_of_students_t(tmp_path):
    """With 2, 4 and 5 degrees of freedom, t is 4.303, 2.776 and 2.571."""
    for before, after, margin in (
        (runs(8000, 10000), runs(8000, 10000), 4.303 * 2**0.5),
        (runs(8000, 9000, 10000), runs(8000, 9000, 10000), 2.776 * (2 / 3) ** 0.5),
        (runs(8000, 9000, 10000), runs(8000, 9000, 9000, 10000), 2.571 * (0.8 * 7 / 12) ** 0.5),
    ):
        gate = diff(*write_sides(tmp_path, before, after), "--fail-above", "0")["gate"]
        assert gate["margin"] == pytest.approx(margin / 10, rel=1e-3)


def test_a_function_that_differs_between_runs_is_noise(tmp_path):
    before = [{"wild": wild, "tame": 1000} for wild in (1000, 5000, 3000)]
    after = [{"wild": wild, "tame": 1500} for wild in (7000, 2000, 3000, 4000)]
    sides = write_sides(tmp_path, before, after)
    result = diff(*sides)
    rows = {row["name"]: row["self"] for row in result["functions"]}
    assert (result["before"]["runs"], result["after"]["runs"]) == (3, 4)
    assert (rows["wild"]["change"], rows["wild"]["significant"]) == (pytest.approx(1e9), False)
    assert (rows["tame"]["change"], rows["tame"]["significant"]) == (pytest.approx(5e8), True)
    assert "CPU time of a run: 4 s before, 5.5 s after" in tacho("diff", *sides).stdout
    assert not diff(*sides, "--by", "unit")["groups"][0]["self"]["significant"]


@pytest.mark.once
@pytest.mark.parametrize("factor, status", [(1, 0), (1.25, 3)])
def test_19_of_20_pairs_with_noisy_runs(tmp_path, factor, status):
    rng, n_right = random.Random(factor), 0
    for _ in range(20):
        sides = [[{"work": 1000 * f * rng.gauss(1, 0.07)} for _ in range(5)] for f in (1, factor)]
        command = [BUILD / "tacho", "diff", *write_sides(tmp_path, *sides), "--fail-above=10"]
        n_right += subprocess.run(command, stdout=subprocess.DEVNULL).returncode == status
    assert n_right >= 19


def record_runs(folder, programs, count, requests):
    """The sides take turns, so that a busy moment of the machine falls on both."""
    sides = [[], []]
    for number in range(count):
        for side, program in enumerate(programs):
            (folder / f"{side}-{number}").mkdir(parents=True)
            sides[side].append(record(folder / f"{side}-{number}", program, 0, requests))
    return [*sides[0], "--after", *sides[1], "--fail-above", "10%"]


def build_api(folder, token_work):
    (folder / str(token_work)).mkdir(exist_ok=True)
    return build(
        folder / f"{token_work}/api", PROGRAMS / "api.c", "-O2", f"-DTOKEN_WORK={token_work}"
    )


def test_real_runs_are_compared_in_the_cpu_time_of_one(tmp_path):
    program = build_api(tmp_path, 1)
    result = diff(*record_runs(tmp_path, [program, program], 2, 100)[:-2])
    assert (result["measure"], result["before"]["runs"], result["after"]["runs"]) == (
        "amount",
        2,
        2,
    )


@pytest.mark.long
@pytest.mark.parametrize("token_work, status", [(1, 0), (2.25, 3)])
def test_19_of_20_pairs_of_real_builds(tmp_path, token_work, status):
    programs, n_right = [build_api(tmp_path, 1), build_api(tmp_path, token_work)], 0
    for pair in range(20):
        command = [BUILD / "tacho", "diff", *record_runs(tmp_path / f"p{pair}", programs, 5, 1000)]
        result = subprocess.run(command, capture_output=True, text=True)
        print(result.stdout.rpartition("\n\n")[2], end="")
        n_right += result.returncode == status
    assert n_right >= 19


def test_a_gate_on_folded_text_compares_amounts_unless_shares_are_asked_for(tmp_path):
    (tmp_path / "a").write_text("main;f 1000\nmain;g 1000\n")
    (tmp_path / "b").write_text("main;f 2000\nmain;g 2000\n")
    (tmp_path / "c").write_text("main;f 1500\nmain;g 500\n")
    gate = ["--fail-above", "10 %"]
    tacho("diff", "a", "b", *gate, cwd=tmp_path, status=3)
    tacho("diff", "a", "b", *gate, "--shares", cwd=tmp_path)
    text = tacho("diff", "a", "c", *gate, "--shares", cwd=tmp_path, status=3).stdout
    assert "the share of f grew by 25.0 points" in text


def test_a_gate_does_not_fall_back_to_the_cpus_in_use(tmp_path):
    def write(name, count, **description):
        samples = [capture_file.Sample(i * 10**6, ("f",)) for i in range(count)]
        return capture_file.write(tmp_path / name, samples, **description)

    gate = "--fail-above", "10%"
    tacho("diff", write("a", 500), write("b", 1000), *gate, status=3)
    tacho("diff", write("a", 500, target_kind="pids"), write("b", 1000, target_kind="pids"), *gate)
    cut = write("b", 500, target_kind="command", ended="stopped")
    assert "did not run to its end" in tacho("diff", write("a", 500), cut, *gate, status=1).stderr


def test_a_closed_pipe_does_not_open_the_gate(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = write_sides(tmp_path, runs(1000), runs(9000))
    tacho("diff", *arguments, "--fail-above=10", capture_output=False, stdout=writer, status=3)
    os.close(writer)


def test_runs_that_were_recorded_side_by_side_have_their_own_times(tmp_path):
    def write(pid):
        samples = [capture_file.Sample(i * 10**7, ("f",), pid=pid) for i in range(101)]
        return capture_file.write(tmp_path / str(pid), samples)

    result = diff(write(1), write(2), "--after", write(3))
    assert result["measure"] == "rate" and result["functions"][0]["self"][
        "change"
    ] == pytest.approx(0)


def test_refusals(tmp_path):
    a, b, c = (write_run(tmp_path / name, i, work=100) for i, name in enumerate("abc"))
    (tmp_path / "copy").write_bytes(a.read_bytes())
    for arguments, words in (
        ([a, b, c], "put --after between"),
        ([a, b, "--after"], "give --after once"),
        ([a, "--after", b, "--after", c], "give --after once"),
        *(
            ([a, b, "--fail-above", bad], "a percentage")
            for bad in ("", "x", "-1", "1,5%", "nan", "5%%")
        ),
        ([a, b, "--by", "colour"], "--by takes"),
        ([a, b, "--by", "unit", "-f", "svg"], "text or json"),
        ([a, "--against", "1d"], "later time range"),
        ([a, "--against", "1d", "--until", "now"], "needs --since"),
        ([a, "--against", "0", "--since", "start"], "such as 1d"),
        ([a, "--against", "1d", "--baseline-since", "-1h"], "not both"),
    ):
        assert words in tacho("diff", *arguments, status=2).stderr
    assert "another run" in tacho("diff", a, tmp_path / "copy", "--after", b, status=1).stderr


@pytest.fixture
def days(tmp_path):
    api = Unit("api", lambda minute: serve(1 + (minute >= DAY)))
    late = Unit("late", lambda minute: serve(0.5 * (minute >= DAY)), pid=lambda minute: 7)
    return weeks.write(
        tmp_path / "days", [api, late, Unit("web", lambda m: serve())], range(DAY + 120)
    )


def test_against_takes_the_same_range_earlier(days):
    for times in (["--since", "end-1h"], ["--since", "start+24.5h", "--until", "start+25.5h"]):
        result = diff(days, "--against", "1d", *times)
        for key in ("start_ns", "end_ns"):
            assert result["after"][key] - result["before"][key] == 86400 * 10**9
    assert (
        "nothing to compare before"
        in tacho("diff", days, "--against", "1w", "--since", "end-1h", status=1).stderr
    )


def test_by_unit_and_a_side_that_was_idle(days):
    arguments = days, "--against", "1d", "--since", "end-1h"
    rows = [(row["name"], row["self"]) for row in diff(*arguments, "--by", "unit")["groups"]]
    assert [(name, round(row["change"], 1), row["significant"]) for name, row in rows] == [
        ("api.service", 1, True),
        ("late.service", 0.5, True),
        ("web.service", 0, False),
    ]
    assert "late (7)" in tacho("diff", *arguments, "--by", "process").stdout
    assert diff(*arguments, "--unit", "late")["functions"][0]["self"]["significant"]
    tacho("diff", *arguments, "--unit", "late", "--fail-above", "10%", status=3)
