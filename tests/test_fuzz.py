"""Replays each fuzz target's seeds and past findings, whole and damaged. tools/fuzz finds more."""

import pytest
from fuzz import seeds
from harness import BUILD, ROOT, run

TARGETS = sorted(path.stem.removeprefix("fuzz-") for path in ROOT.glob("tests/fuzz/fuzz-*.c"))


@pytest.mark.parametrize("target", TARGETS)
def test_parser_survives(target, tmp_path):
    inputs = seeds.write(target, tmp_path)
    result = run(BUILD / "tests" / "fuzz" / f"fuzz-{target}", *inputs)
    assert int(result.stdout.split()[0]) > len(inputs) > 0
