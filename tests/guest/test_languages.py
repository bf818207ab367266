# SPDX-License-Identifier: GPL-2.0-or-later
"""The languages on older kernels, whose verifiers must take the programs that read their frames."""

import shlex

import pytest
from harness import is_whole
from steps import eventually, history_of, record, stacks

SCRIPTS = {
    "python3": """-S -c 'import time
def inner(): sum(range(9999))
def outer(end):
    while time.process_time() < end: inner()
outer(time.process_time() + 4)'""",
    "php": """-n -r '
function inner() { for ($i = 0; $i < 9999; $i++); }
function outer($end) { while (time() < $end) inner(); }
outer(time() + 4);'""",
    "node": """--no-opt -e '
function inner() { for (let i = 0; i < 9999; i++); }
function outer(end) { while (Date.now() < end) inner(); }
outer(Date.now() + 4000);
console.log(); setTimeout(() => {}, 1e7);'""",
    "java": "-Xint -XX:+UseSerialGC -Xmx16m -cp /job/bin Outer",
}


def has_functions(counts):
    """Under emulation an interpreter's start takes much of its time, so no share is asked for."""
    inner = {stack: n for stack, n in counts.items() if stack[-1] in ("inner", "Outer.inner")}
    assert all(stack[-2].endswith("outer") and is_whole(stack) for stack in inner), inner
    return sum(inner.values()) >= 8


@pytest.mark.runtimes
@pytest.mark.parametrize("name", SCRIPTS)
def test_a_user_gets_her_functions_through_the_service_and_from_the_history(guest, later, name):
    """Node and Java print a line and stay, since a starved worker reads their memory very late."""
    script = f"({name} {SCRIPTS[name]} 2>/dev/null & echo $! >/tmp/{name}.pid) | head -n1"
    if name in ("node", "java"):
        later(f"kill -KILL $(cat /tmp/{name}.pid)")
    record(guest, f"-- sh -c {shlex.quote(script)}", user="alice")
    assert has_functions(stacks(guest, "capture.tacho --frames language", user="alice"))
    filters = "--since -5min --frames language"
    eventually(lambda: has_functions(history_of(guest, name, filters, user="alice")))
