"""Runs each case of the C unit tests, so that one command counts them all."""

import re

import pytest
from harness import BUILD, ROOT, need_sampler, run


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
    output = run(program, "-p", case).stdout
    if skip := re.search("# SKIP (.*)", output):
        # A case cannot tell a kernel that lacks BPF from one that refuses tacho's program.
        if "/bpf/" in case or "BPF" in skip[1]:
            need_sampler("bpf")
            pytest.fail(skip[1])
        pytest.skip(skip[1])
    assert f"ok 1 {case}" in output
