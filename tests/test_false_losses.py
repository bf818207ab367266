"""Ticks that were never meant to be samples are no loss."""

import pytest
from harness import info
from perf_data import PerfData


@pytest.mark.parametrize("release, lost", [("6.1.0-9", 4000), ("6.12.3", 4000), ("7.3.0", 5)])
def test_an_import_believes_totals_only_where_they_are_exact(tmp_path, release, lost):
    data, path = PerfData(release=release), tmp_path / "perf.data"
    path.write_bytes(data.file(data.sample(1), data.lost(2, 5), data.lost_total(4000)))
    assert info(path)["lost"] == lost
