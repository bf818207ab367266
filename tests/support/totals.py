# SPDX-License-Identifier: GPL-2.0-or-later
"""A pytest plugin that ends the output with `N passed, N failed, N skipped`, each test once."""

from collections import Counter

outcomes = {}


def pytest_runtest_logreport(report):
    if outcomes.get(report.nodeid) != "failed" and (report.when == "call" or not report.passed):
        outcomes[report.nodeid] = report.outcome


def pytest_collectreport(report):
    if not report.passed:
        outcomes[report.nodeid] = report.outcome


def pytest_unconfigure(config):
    if hasattr(config, "workerinput"):  # one of xdist's workers
        return
    counts = Counter(outcomes.values())
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
