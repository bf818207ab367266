# SPDX-License-Identifier: GPL-2.0-or-later
"""A pytest plugin that turns a sanitizer's report, from any process, into a failure.

Exit statuses are not enough: tacho survives the death of a worker, and tests kill daemons.
"""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

FOLDER = Path(tempfile.mkdtemp(prefix="tacho-sanitizers-"))
OPTIONS = {
    "ASAN_OPTIONS": "detect_stack_use_after_return=1",
    "UBSAN_OPTIONS": "print_stacktrace=1",
    "TSAN_OPTIONS": f"second_deadlock_stack=1:suppressions={FOLDER}/tsan.supp",
}


def pytest_configure():
    FOLDER.chmod(0o1777)  # some tests run as other users
    shutil.copy(Path(__file__).with_name("tsan.supp"), FOLDER)
    for name, options in OPTIONS.items():
        os.environ[name] = f"{options}:{os.environ.get(name, '')}:log_path={FOLDER}/report"
    # GLib's own allocator hides leaks and invents races.
    os.environ["G_SLICE"] = "always-malloc"


def take_reports():
    text = ""
    for path in sorted(FOLDER.glob("report.*")):
        text += path.read_text(errors="replace")
        path.unlink()
    return text


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call):
    """Not a fixture, whose failure that of another fixture would hide."""
    report = (yield).get_result()
    if call.when == "teardown" and (text := take_reports()):
        report.longrepr = text + report.longreprtext
        report.outcome = "failed"


def pytest_unconfigure():
    shutil.rmtree(FOLDER)
