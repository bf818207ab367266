"""No option's value is dropped in silence."""

import re

import pytest
from harness import BUILD, ROOT, TACHO, run, tacho

VERBS = "record report view top diff annotate export info dump history symbolize import".split()
VERBS += ["changes", "push"]
REPEATABLE = set("pid tid comm unit container host cpu state debug-dir source-dir".split())
REPEATABLE |= {"command", "uid", "cgroup", "pod", "label"}


@pytest.mark.parametrize("verb", [*VERBS, "tachod"])
def test_an_option_that_takes_one_value_refuses_two(tmp_path, verb):
    command = [BUILD / "tachod", "--check-config"] if verb == "tachod" else [TACHO, verb]
    options = re.findall(r"^ +(?:(-\w), )?--([\w-]+)=", run(*command, "--help").stdout, re.M)
    repeatable = REPEATABLE - ({"unit", "cgroup"} if verb in ("record", "top") else set())
    single = [(short, name) for short, name in options if name not in repeatable]
    assert single
    if verb == "top":  # If an option were accepted, top would sample the whole machine.
        command += ["-p", 2**22 + 1]
    for short, name in single:
        result = run(*command, short or f"--{name}", "1", f"--{name}=2", cwd=tmp_path, status=2)
        assert f"--{name} takes one value, but was given twice: '1' and '2'" in result.stderr


def test_the_same_value_twice_and_the_commands_own_options_pass(tmp_path):
    capture = ROOT / "tests" / "fixtures" / "version-1.tacho"
    once = tacho("report", capture, "-n", 3).stdout
    assert tacho("report", capture, "-n", 3, "--limit=3").stdout == once
    assert tacho("record", "-o", "a", "echo", "-o", "b", cwd=tmp_path).stdout == "-o b\n"
