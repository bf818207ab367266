"""`tacho changes`, and the series and builds of `tacho history`."""

import json
import shlex
import time

import known
import pytest
import weeks
from harness import PROGRAMS, build, run, tacho
from service import Site
from weeks import DAY, Unit, Week, minute_of, serve

NEW, NEWER = "a" * 40, "b" * 40
NOON = 700


def changes(*arguments):
    return json.loads(tacho("changes", "--json", *arguments).stdout)


def findings(folder, *units, minutes=range(DAY), filters=(), **options):
    return changes(weeks.write(folder / "day.tacho", units, minutes, **options), *filters)[
        "changes"
    ]


def from_noon(before, after):
    return lambda minute: after if minute >= NOON else before


def at(minute):
    return f"@{known.START_SECONDS + 60 * minute}"


def run_command(finding, run=tacho):
    """The command of a finding must show what the finding says."""
    words = [word for word in shlex.split(finding["command"])[1:] if word != "--session"]
    diff = json.loads(run(*words, "--json").stdout)
    for side in ("before", "after"):
        assert diff[side]["weight"] / diff[side]["recorded_ns"] == pytest.approx(
            finding[side]["cpus"]
        )
    return diff


def test_a_step_among_thousands_of_waiting_threads(tmp_path):
    def wait_from(minute, tids):
        task = "api\tapi\t/system.slice/api.service"
        waits = (f"wait\t{DAY * 60_000}\t100\t{tid}\t{task}\tlock\tmain\tget" for tid in tids)
        return [f"weight\t{(DAY - minute) * 60_000}", *waits]

    lines = ["lost\t0\t0", *wait_from(0, range(1000, 3000)), *wait_from(NOON, range(3000, 5000))]
    (found,) = changes(known.write(tmp_path / "day", lines), "--time", "wall")["changes"]
    assert (found["name"], minute_of(found["time_ns"])) == ("api.service", NOON)


def test_a_regression_has_its_time_function_build_and_command(tmp_path):
    api = Unit("api", from_noon(serve(), serve(check_token=8)), from_noon(known.BUILD_ID, NEW))
    (found,) = findings(tmp_path, api, Unit("quiet", lambda minute: serve(0.5)))
    assert (found["by"], found["name"], minute_of(found["time_ns"])) == (
        "unit",
        "api.service",
        NOON,
    )
    assert (found["before"]["cpus"], found["after"]["cpus"]) == pytest.approx((1, 1.7), abs=0.03)
    assert found["cause"] == "profile"
    assert [function["name"] for function in found["functions"]] == ["check_token"]
    assert [(b["file"], b["build_id"]) for b in found["builds"]] == [("/usr/bin/api", NEW)]
    assert run_command(found)["functions"][0]["name"] == "check_token"
    text = tacho("changes", tmp_path / "day.tacho").stdout.splitlines()
    assert "api.service   1.0 -> 1.7 CPUs   check_token " in text[-2]
    assert text[-2].endswith(" times as costly; new build of /usr/bin/api")
    assert text[-1].strip() == found["command"]


def nested(**costs):
    """Every function spends its time in one leaf, and `check_token` has a wrapper."""
    stacks = {"check_token": "auth > check_token", "query": "query", "render": "render"}
    return {f"handle > {stacks[name]} > memcpy_[k]": cpus for name, cpus in costs.items()}


@pytest.mark.parametrize(
    "before, after, cause, names, text",
    [
        (serve(), serve(1.5), "load", [], "more load, with the same profile"),
        (serve(), serve(0.5), "load", [], "less load, with the same profile"),
        (serve(), serve(query=0.25), "profile", ["query"], "% cheaper"),
        (serve(), serve(2, check_token=5), "both", ["check_token"], "as costly, on top of 2 times"),
        (serve(), serve(query=2, render=2), "profile", ["query", "render"], ", render "),
        (serve(), {**serve(), "handle > log": 0.3}, "profile", ["log"], "log is new"),
        ({**serve(), "timers": 0.3}, {**serve(2), "timers": 0.3}, "load", [], "the load in handle"),
        (
            nested(check_token=0.1, query=0.5, render=0.4),
            nested(check_token=0.6, query=0.5, render=0.4),
            "profile",
            ["check_token"],
            "as costly",
        ),
        (serve(), serve(0.5, check_token=5), "both", ["check_token"], "% less load"),
        ({}, serve(), "start", ["query"], "started or became busy, hottest in query"),
        (serve(), {}, "stop", ["query"], "stopped or went idle"),
    ],
)
def test_more_load_is_told_from_another_profile(tmp_path, before, after, cause, names, text):
    (found,) = findings(tmp_path, Unit("api", from_noon(before, after)))
    assert abs(minute_of(found["time_ns"]) - NOON) <= 1
    assert (found["cause"], found["builds"], found["restarted"]) == (cause, [], False)
    assert sorted(function["name"] for function in found["functions"]) == names
    assert text in found["text"]
    run_command(found)


@pytest.mark.parametrize("length", [3, 25, 45, 200])
def test_what_passes_is_no_finding(tmp_path, length):
    def job(minute):
        return {"vacuum": 1.0 * (NOON <= minute < NOON + length)}

    api = Unit("api", lambda minute: {**serve(), **job(minute)})
    lull = Unit("web", lambda minute: serve(1 - job(minute)["vacuum"]))
    assert findings(tmp_path, api, lull, Unit("backup", job)) == []


def test_a_release_that_was_taken_back_is_two_findings(tmp_path):
    def is_bad(minute):
        return NOON <= minute < NOON + 90

    api = Unit(
        "api", lambda m: serve(query=1 + is_bad(m)), lambda m: NEW if is_bad(m) else known.BUILD_ID
    )
    found = findings(tmp_path, api)
    assert [minute_of(each["time_ns"]) for each in found] == [NOON, NOON + 90]
    assert [each["builds"][0]["build_id"] for each in found] == [NEW, known.BUILD_ID]


def test_a_rolling_release_is_one_finding(tmp_path):
    api = Unit("api", lambda minute: serve(query=1 + min(max((minute - NOON) // 5, 0), 4) / 2))
    (found,) = findings(tmp_path, api)
    assert NOON <= minute_of(found["time_ns"]) <= NOON + 20
    assert found["after"]["cpus"] == pytest.approx(1.8, abs=0.05)


def test_a_step_during_a_job_has_its_own_time(tmp_path):
    def costs(minute):
        return {**serve(1 + 0.2 * (minute >= NOON)), "vacuum": 1.5 * (-20 <= minute - NOON < 70)}

    (found,) = findings(tmp_path, Unit("api", costs))
    assert abs(minute_of(found["time_ns"]) - NOON) <= 2 and found["cause"] == "load"


def office(minute):
    return serve(1.5 if 540 <= minute % DAY < 1020 else 0.5)


def nightly(minute):
    return {"compress": 2.0 * (minute % DAY >= DAY - 90)}


def test_earlier_days_explain_office_hours_and_a_job_that_still_runs(tmp_path):
    units = Unit("api", office), Unit("backup", nightly)
    alone = findings(tmp_path, *units, minutes=range(DAY, 2 * DAY - 30))
    assert [found["name"] for found in alone] == ["api.service", "api.service", "backup.service"]
    capture = weeks.write(tmp_path / "days.tacho", units, range(2 * DAY - 30))
    for since in (0, DAY, 2 * DAY - 300):
        result = changes(capture, "--since", at(since))
        assert result["changes"] == [] and result["left_out"]["recurring"] > 0


@pytest.mark.parametrize("start", [360, 840, 900, 1110])
def test_a_regression_is_not_mixed_up_with_office_hours(tmp_path, start):
    def costs(minute):
        load = 1.7 if 540 <= minute % DAY < 1020 else 1
        return serve(load, check_token=5 if minute >= DAY + start else 1)

    (found,) = findings(
        tmp_path, Unit("api", costs), minutes=range(2 * DAY), filters=["--since", at(DAY)]
    )
    assert abs(minute_of(found["time_ns"]) - DAY - start) <= 2
    assert [function["name"] for function in found["functions"]] == ["check_token"]


def test_a_clock_that_was_set_back_is_no_load(tmp_path):
    api = [Unit("api", lambda minute: serve())]
    parts = weeks.write(tmp_path / "a", api, range(900)), weeks.write(
        tmp_path / "b", api, range(500, DAY), 1
    )
    (tmp_path / "both").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert changes(tmp_path / "both")["changes"] == []


def test_a_program_outside_units_is_not_its_namesakes(tmp_path):
    others = Unit("a*", lambda minute: serve(2)), Unit("ab", lambda minute: serve(), cgroup="/")
    (found,) = findings(tmp_path, Unit("a*", from_noon(serve(), serve(2)), cgroup="/"), *others)
    assert (found["before"]["cpus"], found["after"]["cpus"]) == pytest.approx((1, 2), abs=0.05)
    run_command(found)


def test_a_container_that_is_deployed_again_is_one_series(tmp_path):
    old, new = (f"/system.slice/docker-{digit * 64}.scope" for digit in "12")
    units = Unit("api", from_noon(serve(), {}), cgroup=old), Unit(
        "api", from_noon({}, serve(query=2)), cgroup=new
    )
    (found,) = findings(tmp_path, *units, extra=lambda minute: ["container\tshop"])
    assert (found["by"], found["name"], found["cause"]) == ("container", "shop", "profile")
    run_command(found)


def test_two_steps_a_day_apart_are_no_rhythm(tmp_path):
    api = Unit("api", lambda minute: serve(1.3 ** ((minute + DAY - NOON) // DAY)))
    found = findings(tmp_path, api, minutes=range(2 * DAY))
    assert [round(minute_of(each["time_ns"]), -1) for each in found] == [NOON, DAY + NOON]


def test_a_quiet_weekend_is_no_finding(tmp_path):
    api = Unit("api", lambda minute: serve(0.5) if minute // DAY in (3, 4) else office(minute))
    assert findings(tmp_path, api, minutes=range(7 * DAY)) == []


def test_what_lies_around_the_range_is_used_but_not_reported(tmp_path):
    capture = weeks.write(tmp_path / "c", [Unit("api", from_noon(serve(), serve(2)))], range(DAY))
    (found,) = changes(capture, "--since", at(NOON - 3), "--until", at(NOON + 300))["changes"]
    run_command(found)
    assert changes(capture, "--since", at(NOON + 5))["changes"] == []
    assert changes(capture, "--until", at(NOON - 5))["changes"] == []


def test_a_young_step_says_so(tmp_path):
    assert (
        len(findings(tmp_path, Unit("api", from_noon(serve(), serve(2))), minutes=range(NOON + 25)))
        == 1
    )
    assert "It has lasted only 25 min so far" in tacho("changes", tmp_path / "day.tacho").stdout


@pytest.mark.parametrize("after, count", [(serve(2), 0), (serve(query=3), 1)])
def test_across_a_long_gap_only_another_profile_counts(tmp_path, after, count):
    minutes = [*range(NOON - 300), *range(NOON, DAY)]
    assert len(findings(tmp_path, Unit("api", from_noon(serve(), after)), minutes=minutes)) == count


def test_a_reboot_hides_no_step(tmp_path):
    api = Unit("api", from_noon(serve(), serve(2)), pid=from_noon(100, 200))
    (found,) = findings(tmp_path, api, minutes=[*range(NOON - 4), *range(NOON, DAY)])
    assert minute_of(found["time_ns"]) == pytest.approx(NOON, abs=1)
    assert found["text"].endswith("; restarted")


def test_lost_samples_are_no_fall(tmp_path):
    def lose(minute):
        return [f"lost\t{minute * 60_000}\t500"] * (minute >= NOON)

    assert findings(tmp_path, Unit("api", from_noon(serve(), serve(0.5))), extra=lose) == []


@pytest.mark.parametrize("stays, count", [(False, 1), (True, 0)])
def test_a_file_in_another_folder_is_a_new_build_if_the_old_one_ends(tmp_path, stays, count):
    old = Unit("api", from_noon(serve(), serve(stays)), folder=lambda minute: "/opt/1")
    new = Unit("api", from_noon({}, serve(2)), lambda minute: NEW, folder=lambda minute: "/opt/2")
    (found,) = findings(tmp_path, old, new)
    assert [(b["old_file"], b["file"]) for b in found["builds"]] == count * [
        ("/opt/1/api", "/opt/2/api")
    ]


def test_programs_outside_units_and_hostile_names(tmp_path):
    name = "it's\x1b[2J * \\x41"
    costs = from_noon(serve(), {**serve(), "a\nb": 1})
    (found,) = findings(
        tmp_path, Unit(name, costs, cgroup="/"), Unit("b", lambda m: serve(), cgroup="/")
    )
    assert (found["by"], found["name"]) == ("comm", name)
    run_command(found)
    text = tacho("changes", tmp_path / "day.tacho").stdout
    assert "\x1b" not in text and r"a\x0ab is new" in text
    (printed,) = (line for line in text.splitlines() if line.split()[:2] == ["tacho", "diff"])
    words = run("bash", "-c", f"printf '%s\\0' {printed}").stdout.split("\0")[:-1]
    assert words == shlex.split(found["command"])


def test_filters_choose_and_reach_the_command(tmp_path):
    units = [Unit(name, from_noon(serve(), serve(query=3, render=3))) for name in ("api", "web")]
    (found,) = findings(
        tmp_path, *units, filters=["--unit", "web", "--unit", "x*", "--focus", "query"]
    )
    assert found["name"] == "web.service" and found["after"]["cpus"] == pytest.approx(1.2, abs=0.03)
    run_command(found)


def test_a_copy_of_a_history_in_many_files(tmp_path):
    api = Unit("api", from_noon(serve(), serve(2)))
    files = [
        weeks.write(tmp_path / f"{first}.tacho", [api], range(first, first + 40))
        for first in range(0, DAY, 40)
    ]
    (found,) = changes(*files)["changes"]
    assert found["command"].count(".tacho") == 4
    run_command(found)


def test_each_host_has_its_own_findings(tmp_path):
    def write(host, costs):
        lines = [f"host\t{host}"]
        return weeks.write(tmp_path / host, [Unit("api", costs)], range(DAY), extra=lambda m: lines)

    files = write("a", lambda minute: serve()), write("b", from_noon(serve(), serve(2)))
    (found,) = changes(*files)["changes"]
    assert found["host"] == "b" and "--host 'b'" in found["command"]
    run_command(found)


def test_refusals(tmp_path):
    (tmp_path / "f.folded").write_text("main;f 100\n")
    assert "no times" in tacho("changes", tmp_path / "f.folded", status=2).stderr
    short = known.service(tmp_path)
    assert "only 3 s was recorded" in tacho("changes", short, status=1).stderr
    assert "nothing was recorded" in tacho("changes", short, "--since", "-1h", status=1).stderr


def score(folder, seeds):
    n_steps = n_found = n_false = 0
    for seed in seeds:
        week = Week(seed)
        found, missed, false = week.judge(changes(week.write(folder / "week.tacho"))["changes"])
        n_steps, n_found, n_false = (
            n_steps + len(week.steps),
            n_found + len(found),
            n_false + len(false),
        )
        for (_, _, function), finding in found:
            assert (finding["cause"] == "load") == (function is None), seed
    return n_found / n_steps, n_false / len(seeds)


@pytest.mark.parametrize(
    "seeds", [range(1000, 1002), pytest.param(range(1000, 1100), marks=pytest.mark.long)], ids=len
)
def test_steps_of_a_fifth_in_synthetic_weeks(tmp_path, seeds):
    found, false = score(tmp_path, seeds)
    assert found >= 0.95 and false < 1


def test_history_has_a_series_for_each_unit_and_marks_new_builds(tmp_path):
    api = Unit("api", from_noon(serve(), serve(2)), from_noon(known.BUILD_ID, NEW))
    minutes = [*range(100), *range(300, DAY)]
    capture = weeks.write(tmp_path / "c", [api, Unit("backup", nightly)], minutes)
    result = json.loads(tacho("history", "--json", capture).stdout)
    assert [series["name"] for series in result["series"]] == ["api.service", "backup.service"]
    for interval, *loads in zip(result["intervals"], *(s["load"] for s in result["series"])):
        assert (
            loads == [None, None]
            if interval["cpus"] is None
            else sum(loads) == pytest.approx(interval["cpus"])
        )
    (new,) = result["builds"]
    assert (new["name"], minute_of(new["time_ns"]), new["build_id"]) == ("api.service", NOON, NEW)
    text = tacho("history", capture).stdout
    assert text.count("* 2023-") == 2 and "api.service: new build of /usr/bin/api" in text
    assert "backup.service" in text.partition("Each unit")[2]


@pytest.fixture
def site():
    with Site() as site:
        site.make_cgroup()
        yield site


def test_the_daemon_is_asked_for_earlier_days(site):
    api = Unit("api", lambda minute: serve(1 + (minute >= DAY + NOON)))
    site.history.mkdir()
    for serial, first in enumerate(range(0, 2 * DAY, 120), 1):
        path = site.history / f"{serial:010}-open.tacho"
        weeks.write(path, [api, Unit("web", office)], range(first, first + 120), serial)
    site.start("MaxAge=36500d\n")
    result = site.query_json("changes", "--since", at(DAY), "--until", at(2 * DAY))
    (found,) = result["changes"]
    assert found["name"] == "api.service" and result["left_out"]["recurring"] == 2
    run_command(found, site.tacho)


def deploy(site, token_work, *arguments):
    program = build(site.folder / "api", PROGRAMS / "api.c", "-O2", f"-DTOKEN_WORK={token_work}")
    start_ns = time.time_ns()
    assert site.work(program, *arguments, unit="api.service").wait() == 0
    return start_ns


def test_history_marks_a_real_new_build(site):
    site.start("Frequency=499\n")
    deploy(site, 1, 0, 500)
    start_ns = deploy(site, 2, 0, 500)
    (new,) = site.query_json("history")["builds"]
    assert (new["name"], new["file"]) == ("api.service", str(site.folder / "api"))
    assert start_ns < new["time_ns"] < time.time_ns()


@pytest.mark.long
def test_a_real_redeployment_in_a_real_history(site):
    site.start()
    deploy(site, 1, 60, 300)
    start_ns = deploy(site, 8, 60, 300)
    (found,) = site.query_json("changes")["changes"]
    assert found["name"] == "api.service" and abs(found["time_ns"] - start_ns) < 3e9
    assert found["functions"][0]["name"] == "check_token"
    assert found["text"].endswith(f"; new build of {site.folder}/api")
    run_command(found, site.tacho)
