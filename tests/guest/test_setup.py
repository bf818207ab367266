# SPDX-License-Identifier: GPL-2.0-or-later
"""The life of the package, and an installation from source."""

import machine
from steps import assert_whole_shares, history_of, record, service, work_as


def test_package_has_manuals_completions_and_settings(guest):
    assert {
        "/etc/tacho/tachod.conf",
        "/usr/share/bash-completion/completions/tacho",
        "/usr/share/man/man1/tacho.1.gz",
        "/usr/share/man/man5/tachod.conf.5.gz",
        "/usr/share/man/man8/tachod.8.gz",
        "/usr/share/zsh/vendor-completions/_tacho",
    } <= set(guest.run("dpkg -L tacho").stdout.split())


def test_upgrade_restarts_the_service_and_keeps_the_history(guest):
    work_as(guest, "before-upgrade")
    pid = service(guest, "MainPID")
    guest.run("dpkg --install /job/tacho.deb")
    assert service(guest, "MainPID") not in (pid, "0")
    assert_whole_shares(history_of(guest, "before-upgrade"))


def test_purge_and_meson_install(guest, later):
    guest.run("dpkg --purge tacho")
    assert service(guest, "ActiveState") == "inactive"
    guest.run("test ! -e /var/lib/tacho; test ! -e /etc/tacho; ! pgrep tacho")

    later(
        """systemctl disable --now sysprof
        cd /job/installed; find . ! -type d | (cd /; xargs rm); systemctl daemon-reload"""
    )
    guest.run(machine.INSTALL_BUILD + "systemctl enable --now sysprof")
    for user in ("root", "alice"):
        assert_whole_shares(record(guest, "-- shares 500", user=user))
        assert "sixty" in guest.run("tacho report", user=user).stdout
