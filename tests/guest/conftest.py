# SPDX-License-Identifier: GPL-2.0-or-later
"""Boots one guest for each kernel, which its tests share. Run them with tools/guest-test."""

import os
import shutil

import machine
import pytest


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    machine.prepare_job(folder)
    shutil.copy(os.environ["TACHO_DEB"], folder / "tacho.deb")
    return folder


@pytest.fixture(scope="session", params=os.environ["TACHO_KERNELS"].split() or machine.KERNELS)
def booted(request, job):
    with machine.boot(request.param, job) as running:
        assert running.run("uname -r").stdout.startswith(request.param + ".")
        yield running


@pytest.fixture
def guest(booted):
    """The guest with the package installed and its service running."""
    if booted.run("test -e /usr/bin/tacho && systemctl start sysprof", status=None).returncode:
        booted.run("DEBIAN_FRONTEND=noninteractive apt-get -qq install /job/tacho.deb", seconds=600)
        booted.run("systemctl enable --now sysprof")
    return booted


@pytest.fixture
def later(booted):
    """Takes scripts to run when the test is over, last first."""
    scripts = []
    yield scripts.append
    for script in reversed(scripts):
        booted.run(script)


@pytest.fixture
def background(booted, later):
    """Starts a command as a user, until the test is over, and returns its pid."""

    def start(command, user="root"):
        pid = int(booted.run(f"{command} >/dev/null 2>&1 & echo $!", user=user).stdout)
        later(f"kill -KILL {pid} || true")
        return pid

    return start


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    running = item.funcargs.get("booted")
    if report.failed and running and not call.excinfo.errisinstance(ConnectionError):
        journal = running.run("journalctl -b -n 30 -u sysprof -u polkit -u dbus", status=None)
        report.sections.append(("The guest's journal", journal.stdout))
