# SPDX-License-Identifier: GPL-2.0-or-later
"""Boots one guest for each kernel, which its tests share. Run them with tools/guest-test.

These marks leave a test out where it has no meaning. It then counts as deselected.

    @pytest.mark.arch("arm64")  Only for a guest with that processor; the other is "amd64".
    @pytest.mark.runtimes       Needs PHP, Node or Java, which the guest lacks with --small.

`machine.ARCH` is the guest's processor. A test gets a program of its own into the guest with the
fixture `program`, and any other file with `guest.put`.
"""

import os
import shutil

import machine
import pytest

INSTALL_PACKAGE = "DEBIAN_FRONTEND=noninteractive apt-get -qq install /job/tacho.deb"


def applies(item):
    arch = item.get_closest_marker("arch")
    lacks_runtimes = machine.IS_SMALL and item.get_closest_marker("runtimes")
    return (not arch or machine.ARCH in arch.args) and not lacks_runtimes


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    machine.prepare_job(folder)
    if package := os.environ["TACHO_DEB"]:
        shutil.copy(package, folder / "tacho.deb")
    return folder


@pytest.fixture(scope="session", params=os.environ["TACHO_KERNELS"].split() or machine.KERNELS)
def booted(request, job):
    with machine.boot(request.param, job) as running:
        assert running.run("uname -r").stdout.startswith(request.param + ".")
        yield running


@pytest.fixture
def guest(booted):
    """The guest with the package installed, or else the build, and its service running."""
    if booted.run("command -v tacho && systemctl start sysprof", status=None).returncode:
        install = INSTALL_PACKAGE if os.environ["TACHO_DEB"] else machine.INSTALL_BUILD
        booted.run(install, seconds=600)
        booted.run("systemctl enable --now sysprof")
    return booted


@pytest.fixture
def program(booted, tmp_path):
    """Compiles a file of tests/guest/programs or tests/programs for the guest, and puts it there.

    `program("shares.c", "-mbranch-protection=standard", name="signed")` returns "/job/bin/signed",
    which is on every user's PATH. The name is by default the source's, and must be a new one if
    the flags would change one of the programs that every guest has. A source may be a whole path.
    """

    def build(source, *flags, name=None):
        source = machine.find_source(source)
        output = tmp_path / (name or source.stem)
        machine.compile_program(source, output, *flags)
        return booted.put(output)

    return build


@pytest.fixture(params=[(), ("-mbranch-protection=standard",)], ids=["unsigned", "signed"])
def protection(request):
    """Runs a test on arm64 without and with the compiler's flags for signed return addresses."""
    return request.param


@pytest.fixture
def preload(program, protection):
    """Before a command, it puts `signed_main` or `signed_thread` under each of its stacks."""
    return f"env LD_PRELOAD={program('signed-start.c', '-shared', '-fPIC', *protection)}"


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
