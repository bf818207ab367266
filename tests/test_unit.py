"""Runs each case of the C unit tests, so that one command counts them all."""

import pytest
from harness import BUILD, ROOT, run


def cases():
    for source in sorted((ROOT / "tests" / "unit").glob("test-*.c")):
        program = BUILD / "tests" / source.stem
        for line in run(program, "-l").stdout.splitlines():
            if line.startswith("/"):
                yield pytest.param(program, line, id=line[1:])


@pytest.mark.parametrize("program, case", list(cases()))
def test_unit(program, case):
    output = run(program, "-p", case).stdout
    if "# SKIP" in output:
        pytest.skip(output.split("# SKIP")[1].splitlines()[0].strip())
    assert f"ok 1 {case}" in output
