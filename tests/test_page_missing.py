"""On the page, nothing that is missing looks like nothing happening."""

import json
import os
import re

import known
import pytest
from harness import BUILD, run, tacho
from pages import labels, page_of, pixel, table, tip_at

HOT = ("main", "hot")
DEFINITIONS, EVENTS = 2, 3
CHUNK_HEADER_SIZE = 52


def slow_samples(start_ms, seconds, task=known.SERVER):
    """One busy thread at 19 Hz."""
    times = (start_ms + i * 1000 // 19 for i in range(19 * seconds))
    return [line for ms in times for line in known.samples(ms, task, HOT, 1)]


def write_slow(path, *parts):
    return known.write(path, ["weight\t53", *(line for part in parts for line in part)])


def timeline_tip(tab, across):
    return tip_at(tab, tab.point("#timeline", across, 40))


def test_a_spike_just_before_a_gap_is_drawn(tab, tmp_path):
    spike = slow_samples(43_200_000, 20)
    ends = [known.samples(ms, known.WORKER, ("idle",), 1) for ms in (0, 60_000_000, 86_400_000)]
    tab.open(page_of(write_slow(tmp_path / "day.tacho", ends[0], spike, ["gap"], *ends[1:])))
    column = pixel(tab, "timeline", 0.5005, 50)
    assert column[3] == 255 and column[0] > column[2] + 100, "the orange of the first track"
    assert "server" in timeline_tip(tab, 0.5005)[1]
    assert timeline_tip(tab, 0.6)[0].endswith("not recorded")


def test_one_thread_stays_near_one_cpu_however_far_one_zooms(tab, tmp_path):
    page = page_of(write_slow(tmp_path / "slow.tacho", slow_samples(0, 60)))
    for window in "30-31", "30-30.1":
        tab.open(page, f"window={window}")
        for tenth in range(0, 10, 2):
            rate = float(re.search(r"([\d.]+) CPU", timeline_tip(tab, 0.05 + tenth / 10)[0])[1])
            assert 0.7 <= rate <= 1.3


def test_lost_time_is_marked_and_is_not_zero(tab, tmp_path):
    before, after = (known.samples(ms, known.SERVER, HOT, 1000) for ms in (0, 3000))
    page = page_of(known.write(tmp_path / "lost.tacho", [*before, "lost\t2999\t2000", *after]))
    tab.open(page)
    assert timeline_tip(tab, 0.4)[0].endswith(": not known")
    assert timeline_tip(tab, 0.4)[-1] == "2,000 samples lost"
    assert "samples lost" in labels(tab, "timeline")
    tab.open(page, "range=1.5-2.5")
    assert tab.text("#selection").endswith("samples lost")
    assert labels(tab, "flame") == ["Nothing is known of this time: samples lost."]
    tab.open(page, "range=0.5-3.5")
    assert "2,000 samples of this time were lost" in tab.text("#cautions")


@pytest.mark.parametrize("damaged", [DEFINITIONS, EVENTS])
def test_damaged_time_is_marked_and_is_not_zero(tab, tmp_path, damaged):
    parts = [
        known.write(tmp_path / "part", known.samples(ms, known.SERVER, HOT, 1000)).read_bytes()
        for ms in (0, 1000, 2000)
    ]
    middle = bytearray(parts[1])
    middle[middle.index(b"TCHK" + bytes([damaged, 0])) + CHUNK_HEADER_SIZE + 2] ^= 0xFF
    (tmp_path / "damaged.tacho").write_bytes(parts[0] + middle + parts[2])
    tab.open(page_of(tmp_path / "damaged.tacho"), "range=0.5-2.5")
    assert timeline_tip(tab, 0.5)[0].endswith("damaged or not recorded")
    assert "1 s of this time is damaged or was not recorded" in tab.text("#cautions")


def test_a_small_range_has_the_warning_of_report(tab, tmp_path):
    capture = known.service(tmp_path)
    report = tacho("report", capture, "--since", "start+0.1s", "--until", "start+0.129s", "--json")
    warning = next(w for w in json.loads(report.stdout)["warnings"] if w["key"] == "few-samples")
    tab.open(page_of(capture), "range=0.1-0.129")
    assert warning["text"].startswith(tab.text("#cautions").lower().strip(". "))
    assert "29 samples" in tab.text("#cautions")
    tab.press("Escape")
    assert not tab("isVisible", "#cautions")


def test_the_one_clock_is_the_writers_and_is_named(tab, tmp_path):
    """The browser is in Tokyo. It starts at 23:13:20, and summer time begins at 23:30."""
    capture = write_slow(tmp_path / "long.tacho", slow_samples(0, 1), slow_samples(1_800_000, 1))
    zone = {**os.environ, "TZ": "CET-1CEST,J318/23:30,J360"}
    tacho("export", capture, "-o", tmp_path / "page.html", env=zone)
    tab.open(tmp_path / "page.html", "range=100-1300")
    assert "23:13:20 CET" in tab.text("#facts")
    assert tab.text("#selection").startswith("23:15:00 CET to 00:35:00 CEST")
    assert {"23:15 CET", "00:30 CEST"} <= set(labels(tab, "timeline"))


def test_a_short_history_has_a_clock(tab, tmp_path):
    capture = write_slow(tmp_path / "minute.tacho", ["meta\thistory\tyes"], slow_samples(0, 60))
    tacho("export", capture, "-o", tmp_path / "page.html", env={**os.environ, "TZ": "UTC"})
    tab.open(tmp_path / "page.html")
    assert labels(tab, "timeline")[0] == "22:13:20 UTC"


def test_a_page_that_was_cut_short_says_so(tab, tmp_path):
    whole = page_of(known.service(tmp_path)).read_bytes()
    profile = whole.index(b"application/octet-stream")
    for size in whole.index(b"<style>") + 100, profile - 5000, profile + 200:
        (tmp_path / "cut.html").write_bytes(whole[:size])
        tab.load(tmp_path / "cut.html", despite="Content.Security.Policy")
        tab("waitForSelector", "#failure >> text=cut short")


@pytest.mark.long
def test_thinning_while_reading_keeps_totals_and_favours_no_function(tab, tmp_path):
    capture = tmp_path / "varied.tacho"
    capture.write_bytes(run(BUILD / "tests" / "varied-capture", 800_000, 99, text=False).stdout)
    report = json.loads(tacho("report", capture, "--json", "-n", "0").stdout)
    totals = {function["name"]: function["total"]["share"] for function in report["functions"]}
    tab.open(page_of(capture), "sort=total&range=0-9999")
    assert "800,000 samples" in tab.text("#selection")
    thinning = int(re.search(r"stands for about (\d+)", tab.text("#cautions"))[1])
    names = tab.read("[...document.querySelectorAll('tbody tr')].map((row) => row.title)")
    error = 5 * (0.25 * thinning / 800_000) ** 0.5 + 0.0005
    for name, row in zip(names, table(tab).values(), strict=True):
        assert float(row[2][:-1]) / 100 == pytest.approx(totals[name], abs=error)
