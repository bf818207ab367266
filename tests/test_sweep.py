"""Each check of tools/sweep fails when tacho is made to give a wrong or a cut stack."""

import sys

import pytest
from harness import ROOT, build, need, need_root, need_sampler, run

pytestmark = pytest.mark.once

SWEEP = ROOT / "tests" / "sweep"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    pytest.importorskip("capstone")
    need("gdb", "ip", "readelf")
    return build(tmp_path_factory.mktemp("sweep") / "middle", "frameless-middle.c")


def sweep(folder, command, *options, status):
    """Returns the program's row by its headings, and all that was printed."""
    need_root("to sample context switches")
    need_sampler("perf")
    catalog = folder / "programs.toml"
    catalog.write_text(f'[middle]\nkind="tool"\nlanguage="C"\nseconds=0.3\nrun="{command}"')
    options = ("--cache", folder, "--programs", catalog, "--stops=20", *options)
    result = run(sys.executable, SWEEP / "sweep.py", *options, status=None)
    assert result.returncode == status, result.stdout + result.stderr
    headings, row = result.stdout.splitlines()[:2]
    return dict(zip(headings.split(), row.split())), result.stdout


def test_true_stacks_pass(tmp_path, program):
    row, _ = sweep(tmp_path, program, status=0)
    assert int(row["same"]) >= 5 and int(row["proved"]) >= 3
    assert row["wrong"] == row["part"] == row["differ"] == "0"


def test_a_skipped_caller_fails_both_checks(tmp_path, program):
    row, text = sweep(tmp_path, program, "--record=--unwind=fp", status=1)
    assert int(row["wrong"]) > 0 and "follows a call that cannot reach the callee" in text
    assert int(row["differ"]) > 0 and "a whole stack disagrees with gdb" in text


def test_cut_stacks_fail(tmp_path, program):
    _, text = sweep(tmp_path, program, "--record=--stack-limit=16K", status=1)
    assert "under 99% of its stacks are whole" in text and "copy-limit middle" in text


def test_a_program_that_does_not_run_fails(tmp_path, program):
    _, text = sweep(tmp_path, "false", status=1)
    assert "middle did not stay busy" in text


def test_an_address_that_follows_no_call_is_wrong(program, monkeypatch):
    monkeypatch.syspath_prepend(SWEEP)
    from calls import Frame, StepChecker, Verdict, binary_at

    path = str(program)
    (leaf,) = binary_at(path).addresses_of("leaf")
    verdict = StepChecker([path]).check(Frame(path, leaf), Frame(path, leaf + 99))
    assert verdict is Verdict.NO_CALL
