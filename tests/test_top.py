"""`tacho top` on a process of the test's own: in tmux, and without a terminal."""

import json
import os
import re
import signal
import subprocess
import time

import pytest
from harness import TACHO, build, calls, info, need, run, stacks, tacho


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("top") / "shares", "shares.c")


@pytest.fixture
def busy(program, spawn):
    return spawn(program, 120_000)


class Terminal:
    """A shell in a tmux server of its own."""

    def __init__(self, folder):
        self.socket = folder / "tmux"
        shell = "PS1='ready$ ' bash --norc"
        self.tmux("-u", "-f", "/dev/null", "new", "-d", "-x", 80, "-y", 24, "-c", folder, shell)
        self.expect(r"ready\$")

    def tmux(self, *words):
        return run("tmux", "-S", self.socket, *words).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def expect(self, pattern):
        deadline = time.monotonic() + 30
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p"), re.M):
            assert time.monotonic() < deadline, screen
            time.sleep(0.03)
        return screen

    def expect_restored(self, word):
        self.expect(r"^ready\$\s*\Z")
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"
        self.press(f"echo {word} $?; stty -a | grep -ow -e '-*icanon' -e '-*echo'", "Enter")
        return self.expect(rf"^{word} \d+\nicanon\necho$")


@pytest.fixture
def terminal(tmp_path):
    need("tmux")
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.tmux("kill-server")


def test_browsing(terminal, busy, tmp_path):
    terminal.press(f"{TACHO} top -p {busy.pid} -i 100ms", "Enter")
    terminal.expect(r"999 Hz, \d+ samples/s.*\n(.*\n)+ +\d+\.\d% +\d+\.\d% +thirty +shares")

    terminal.press("/", "THIR", "Enter")
    assert "sixty" not in terminal.expect('Only "THIR"')
    terminal.press("Enter")
    terminal.expect(r"^thirty: .* self.*\nCallers\n +\d+\.\d% +main ")
    terminal.press("Enter")
    terminal.expect(r"^main: (.*\n)+Callees\n(.*\n)*.* sixty ")

    terminal.press("u")
    terminal.expect(r"Share +CPU +Unit")
    terminal.press("p")
    terminal.expect(rf"100\.0% .* {busy.pid} +shares")
    terminal.press("Enter", "Space")
    paused = terminal.expect(rf"PAUSED .* process shares \({busy.pid}\)\n(.*\n)+.*s save")
    time.sleep(0.3)
    assert terminal.expect("PAUSED") == paused

    terminal.press("s")
    name = re.search(r"Saved as (\S+)", terminal.expect("Saved as .*tacho"))[1]
    saved = json.loads(tacho("report", "--json", "-n", 0, tmp_path / name).stdout)
    [sixty] = [row["total"]["weight"] for row in saved["functions"] if row["name"] == "sixty"]
    assert re.search(rf" {100 * (sixty / saved['weight']):.1f}% +sixty", paused)
    assert any(calls(stack, "main", "sixty") for stack in stacks(tmp_path / name))
    assert info(tmp_path / name)["complete"]

    for columns, lines in [(5, 2), (120, 30)]:
        terminal.tmux("resize-window", "-x", columns, "-y", lines)
    terminal.press("Space")
    terminal.expect(r"\Atacho top.*\n(.*\n){28}Esc back.*\? more")
    terminal.press("q")
    assert "quit 0" in terminal.expect_restored("quit")


def test_signals_and_the_end_of_the_target(terminal, busy):
    terminal.press(f"{TACHO} top -p {busy.pid} -i 100ms", "Enter")
    terminal.expect("sixty")
    terminal.press("C-z")
    terminal.expect_restored("stopped")
    terminal.press("fg", "Enter")
    terminal.expect("sixty")
    busy.kill()
    busy.wait()
    terminal.expect("ENDED")
    terminal.press("C-c")
    assert "interrupted 0" in terminal.expect_restored("interrupted")


def test_a_hostile_name_stays_text(terminal, program, spawn, tmp_path):
    link = os.fsencode(tmp_path) + b"/a\x1b[2J\n\xff"
    os.symlink(program, link)
    process = spawn(os.fsdecode(link), 120_000)
    terminal.press(f"{TACHO} top -p {process.pid} --by process", "Enter")
    terminal.expect(re.escape(r"a\x1b[2J\x0a\xff"))


def test_plain_tables(busy):
    tables = tacho("top", "-p", busy.pid, "-i", "300ms", "-n", 3).stdout.strip().split("\n\n")
    assert len(tables) == 3 and "\x1b" not in "".join(tables)
    assert all("999 Hz" in table and "Function" in table for table in tables)
    assert re.search(r"\d% +sixty +shares", "".join(tables))


def test_filters(busy, spawn):
    def table(*filters):
        return tacho("top", "-p", busy.pid, "-i", "300ms", "-n", 1, *filters).stdout

    words = ["top", "-p", busy.pid, "-i", "100ms", "-d", "30s", "--comm", "sha*", "--focus", "^six"]
    top = spawn(TACHO, *words, stdout=subprocess.PIPE, text=True)
    assert any("sixty" in line for line in top.stdout)
    top.terminate()
    assert "sixty" not in table("--comm", "other") + table("--ignore", "^main$")
    assert "(" in tacho("top", "-p", busy.pid, "--focus", "(", status=2).stderr


def test_it_says_when_it_fell_behind(busy, spawn):
    top = spawn(TACHO, "top", "-p", busy.pid, "-i", "100ms", stdout=subprocess.PIPE, text=True)
    top.stdout.readline()
    top.send_signal(signal.SIGSTOP)
    time.sleep(0.4)
    top.send_signal(signal.SIGCONT)
    assert any("fell behind" in top.stdout.readline() for _ in range(1000))
    top.stdout.close()
    assert top.wait(30) == 0, "a closed pipe ends it quietly"


def test_plain_tables_end_with_the_target(busy, spawn):
    top = spawn(TACHO, "top", "-p", busy.pid, "-i", "100ms", stdout=subprocess.PIPE)
    top.stdout.readline()
    busy.kill()
    busy.wait()
    top.communicate(timeout=30)
    assert top.returncode == 0


def test_wrong_usage(busy):
    for options in (["-i", "0"], ["--window", "soon"], ["--by", "colour"], ["capture.tacho"]):
        assert tacho("top", "-p", busy.pid, *options, status=2).stderr
