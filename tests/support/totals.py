# SPDX-License-Identifier: GPL-2.0-or-later
"""A pytest plugin that ends the output with `N passed, N failed, N skipped`, each test once.

Before that, each failure has a line that starts with CAUSE, for those who see only the end.
"""

import re
from collections import Counter
from pathlib import Path

import pytest

# So that the assertions of the shared helpers show their values too.
HELPERS = {path.stem for path in Path(__file__).parent.glob("*.py")} - {"sanitizers", "totals"}
pytest.register_assert_rewrite(*HELPERS, "bench.rig", "steps")

MAX_PART, MAX_LINE = 240, 1200
PLACE = re.compile(r"^(?:tests/\S*?)?(\w+\.py:\d+):", re.M)
EVIDENCE = [
    r"^SUMMARY: (.*)",  # a sanitizer's
    r"^(.*runtime error: .*)",
    r"^ +#[0-4] (?:0x\w+ in )?(\w+)",
    r"^E +(?:AssertionError: )?(assert .*)",
    r"^E +(?!(?:AssertionError: )?assert |\+   )(\S.*)",
]

outcomes = {}
causes = []


def summarize(report):
    """The lines that led to the failure, then its values, with the comparison before the bulk."""
    text = report.longreprtext
    parts = [part for pattern in EVIDENCE for part in re.findall(pattern, text, re.M)]
    parts = [" ".join(PLACE.findall(text)), *(parts or text.splitlines())]
    told = " | ".join(part[:MAX_PART] for part in parts if part)
    return f"CAUSE {report.nodeid} ({report.when}): {told}"[:MAX_LINE]


def pytest_runtest_logreport(report):
    if report.failed:
        causes.append(summarize(report))
    if outcomes.get(report.nodeid) != "failed" and (report.when == "call" or not report.passed):
        outcomes[report.nodeid] = report.outcome


def pytest_collectreport(report):
    if report.failed:
        causes.append(summarize(report))
    if not report.passed:
        outcomes[report.nodeid] = report.outcome


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):  # one of xdist's workers
        return
    for cause in causes:
        print(cause)
    counts = Counter(outcomes.values())
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
