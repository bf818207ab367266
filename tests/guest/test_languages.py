# SPDX-License-Identifier: GPL-2.0-or-later
"""Python and PHP on older kernels, whose verifiers must take the programs that read them."""

import pytest
from harness import is_whole, share
from steps import history_of, record, stacks

SCRIPTS = {
    "python3": """-S -c 'import time
def inner(): sum(range(9999))
def outer():
    while time.process_time() < 4: inner()
outer()'""",
    "php": """-n -r '
function inner() { for ($i = 0; $i < 9999; $i++); }
function outer($end) { while (time() < $end) inner(); }
outer(time() + 4);'""",
}


def assert_functions(counts):
    assert (
        share(counts, lambda stack: stack[-2:] == ("outer", "inner") and is_whole(stack)) > 0.4
    ), counts


@pytest.mark.parametrize("program", SCRIPTS)
def test_a_user_gets_her_functions_through_the_service_and_from_the_history(guest, program):
    record(guest, f"-- {program} {SCRIPTS[program]}", user="alice")
    assert_functions(stacks(guest, "capture.tacho --frames language", user="alice"))
    assert_functions(history_of(guest, program, "--since -1min --frames language", user="alice"))
