"""Debug files and sources in a home that only its owner may enter."""

import os
import shutil

import pytest
from harness import BUILD, info, run, share, stacks
from service import ALICE, BOB, Site, as_user
from test_annotate import HOT_LINE, annotate, compile_copy, wait_for_a_later_time


@pytest.fixture
def site():
    with Site(system=True) as made:
        # The checkout may be closed to other users.
        for name in ("tacho", "tacho-worker"):
            shutil.copy(BUILD / name, made.folder)
        yield made


@pytest.mark.parametrize("recorder", ["daemon", "root"])
@pytest.mark.parametrize("kind", ["whole", "debuglink", "dwo"])
def test_a_recording_finds_them(site, recorder, kind):
    (home := site.folder / "home").mkdir(0o700)
    program = compile_copy(home, "-g", *["-gsplit-dwarf"] * (kind == "dwo"))
    if kind == "debuglink":
        run("objcopy", "--only-keep-debug", program, f"{program}.debug")
        run("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program)
    for path in (home, program):
        os.chown(path, ALICE, ALICE)
    if recorder == "daemon":
        site.start()
    capture, user = home / "capture.tacho", as_user(ALICE if recorder == "daemon" else None)
    words = ["record", "-o", capture, "--", program, 100]
    said = run(site.folder / "tacho", *words, env=site.environment, **user).stderr
    assert recorder == "root" or f"uid {ALICE} samples" in site.log.read_text()

    in_main = {stack: n for stack, n in stacks(capture).items() if "main" in stack}
    assert sum(in_main.values()) >= 40
    assert share(in_main, lambda stack: "work" in stack and "spin_ms_[i]" in stack) > 0.8
    assert ".dwo" not in said + str(info(capture)["notes"])
    wait_for_a_later_time(program)
    (home / "two-loops.c").touch()
    assert annotate(capture) == (HOT_LINE, set())


def test_a_file_is_read_with_no_more_than_its_owners_rights(site):
    (home := site.folder / "home").mkdir(0o700)
    program = compile_copy(home, "-g", "-gsplit-dwarf")
    os.chown(home, ALICE, ALICE)
    os.chown(program, BOB, BOB)
    said = run(site.folder / "tacho", "record", program, 100, cwd=home).stderr
    assert said.count(".dwo") == 1
    assert "spin_ms_[i]" not in str(stacks(home / "capture.tacho"))
