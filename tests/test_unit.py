"""Runs each case of the C unit tests, so that one command counts them all."""

import re

import pytest
from harness import BUILD, ROOT, run

# These expect a sample or a loss for each page fault. On a busy machine the kernel can pass over
# one, as it does while a task that it preempted is updating a BPF map; so they get three tries.
NEED_EVERY_FAULT = ("/late-mmap", "/full-queue", "/full-ring")


def cases():
    for source in sorted((ROOT / "tests" / "unit").glob("test-*.c")):
        program = BUILD / "tests" / source.stem
        # GLib 2.84 prints the list as comments.
        found = re.findall(r"^(?:# )?(/\S+)$", run(program, "-l").stdout, re.MULTILINE)
        assert found, f"{program} lists no cases"
        for case in found:
            yield pytest.param(program, case, id=case[1:])


@pytest.mark.parametrize("program, case", list(cases()))
def test_unit(program, case):
    for _ in range(3 if case.endswith(NEED_EVERY_FAULT) else 1):
        result = run(program, "-p", case, status=None)
        if result.returncode == 0:
            break
    assert result.returncode == 0, result.stderr
    output = result.stdout
    if "# SKIP" in output:
        pytest.skip(output.split("# SKIP")[1].splitlines()[0].strip())
    assert f"ok 1 {case}" in output
