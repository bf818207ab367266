"""A perf.data's final totals hold losses that no record states, and periods that were no loss."""

import pytest
from harness import info
from perf_data import PERIOD, USUAL, Event, PerfData


def count_lost(folder, data, *records):
    (folder / "perf.data").write_bytes(data.file(*records))
    return info(folder / "perf.data")["lost"]


@pytest.mark.parametrize("event", [Event(exclude_kernel=True), Event(fields=USUAL & ~PERIOD)])
@pytest.mark.parametrize("release, lost", [("6.1.0-9", 4000), ("6.12.3", 4000), ("7.3.0", 5)])
def test_totals_are_believed_only_where_they_are_exact(tmp_path, event, release, lost):
    data = PerfData([event], release=release)
    records = data.sample(1), data.lost(2, 5), data.lost_total(4000)
    assert count_lost(tmp_path, data, *records) == lost


@pytest.mark.parametrize("total, lost", [(25, 5), (90, 70), (6, 5), (27, 5)])
def test_the_periods_of_a_late_timer_are_taken_off(tmp_path, total, lost):
    data = PerfData(release="7.3.0")
    records = data.sample(1, period=21000), data.lost(2, 5), data.lost_total(total)
    assert count_lost(tmp_path, data, *records) == lost
