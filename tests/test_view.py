"""`tacho view`: where the page goes, and when a browser starts."""

import os
import time

import known
import pytest
from harness import need_root, tacho


@pytest.fixture
def view(tmp_path):
    """Runs the verb where the only xdg-open is one that notes its arguments."""
    known.service(tmp_path).rename(tmp_path / "capture.tacho")
    opener = tmp_path / "xdg-open"
    opener.write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/opened\n')
    opener.chmod(0o755)
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "SUDO_UID")
    plain = {key: value for key, value in os.environ.items() if key not in unset}

    def run_view(*arguments, status=0, **variables):
        env = {**plain, "PATH": str(tmp_path), **variables}
        return tacho("view", *arguments, cwd=tmp_path, env=env, status=status)

    return run_view


def opened(folder):
    path, deadline = folder / "opened", time.monotonic() + 30
    while not (path.exists() and path.read_text()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return path.read_text()


def test_without_a_display_it_writes_a_private_page_and_says_so(view, tmp_path):
    result = view()
    page = tmp_path / "capture.tacho.html"
    assert result.stdout == "capture.tacho.html\n"
    assert "no browser" in result.stderr
    assert page.stat().st_mode & 0o777 == 0o600
    assert page.read_text() == tacho("export", "--format", "html", cwd=tmp_path).stdout


def test_with_a_display_it_opens_the_page_unless_told_not_to(view, tmp_path):
    view("--no-open", DISPLAY=":99")
    view("-o", "a page.html", DISPLAY=":99")
    assert opened(tmp_path) == (tmp_path / "a page.html").as_uri() + "\n"


def test_the_first_browser_that_exists_is_used(view, tmp_path):
    view(BROWSER="absent:xdg-open --url=%s --new")
    assert opened(tmp_path) == f"--url={(tmp_path / 'capture.tacho.html').as_uri()} --new\n"


def test_under_sudo_the_page_belongs_to_the_user(view, tmp_path):
    need_root("to give a file away")
    assert "yourself" in view(SUDO_UID="1234", DISPLAY=":99").stderr
    assert (tmp_path / "capture.tacho.html").stat().st_uid == 1234


def test_bad_input_leaves_no_page(view, tmp_path):
    assert "absent.tacho" in view("absent.tacho", status=1).stderr
    assert "destroy the input" in view("-o", "capture.tacho", status=2).stderr
    assert not list(tmp_path.glob("*.html"))
