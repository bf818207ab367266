# SPDX-License-Identifier: GPL-2.0-or-later
"""The man pages, the completions and the package keep up with the programs."""

import os
import pty
import re
import shlex
import subprocess

import pytest
from harness import BUILD, ROOT, need, run, tacho

COMPLETIONS = ROOT / "data" / "completions"
VERBS = re.findall(r"^  (\w+) ", tacho("--help").stdout.split("Verbs:")[1].split("\n\n")[0], re.M)
COMMANDS = ["tacho", "tachod", *(f"tacho {verb}" for verb in VERBS)]
ENVIRONMENT = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}


def options_in_help(command):
    text = run(*command.split(), "--help", env=ENVIRONMENT).stdout
    found = re.findall(r"^ +(?:(-\w), )?(--[a-z-]+)", text, re.M)
    return {option for pair in found for option in pair if option} - {"-h", "--help"}


def manual(name):
    return (ROOT / "docs" / "man" / f"{name}.scd").read_text()


def options_in_manual(command):
    page = manual("tachod.8" if command == "tachod" else "tacho.1")
    sections = dict(re.findall(r"^##? (.*)\n((?:(?!#).*\n)*)", page, re.M))
    text = sections[command.partition(" ")[2] or "OPTIONS"]
    text += "".join(sections[name] for name in re.findall(r"\*([A-Z]{2,})\*\s+(?:and|opt)", text))
    terms = re.findall(r"^\*-.*\n\t", text, re.M)
    return set(re.findall(r"\*(-[\w-]+)\*", "".join(terms))) - {"-h", "--help"}


@pytest.mark.parametrize("command", COMMANDS)
def test_man_page_has_the_options_of_help(command):
    assert options_in_manual(command) == options_in_help(command)


def test_man_page_has_every_setting():
    defaults = run(BUILD / "tachod", "--check-config", "--config", "/dev/null").stdout
    settings = set(re.findall(r"^(\w+)=", defaults, re.M))
    assert set(re.findall(r"^\*(\w+)\*=", manual("tachod.conf.5"), re.M)) == settings


def bash_offers(line, folder):
    words = line.split(" ")
    script = f"""source {shlex.quote(str(COMPLETIONS))}/tacho.bash
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _tacho {shlex.join([words[0], words[-1], words[-2]])}; echo "${{COMPREPLY[@]}}" """
    return set(run("bash", "-c", script, env=ENVIRONMENT, cwd=folder).stdout.split())


def zsh_offers(line, folder):
    """Types the line and Tab into a real zsh, which is set to insert all matches and print them."""
    need("zsh")
    if not (folder / "_tacho").exists():
        (folder / "_tacho").symlink_to(COMPLETIONS / "tacho.zsh")
    (folder / ".zshrc").write_text(
        f"""fpath=({folder} $fpath); autoload -U compinit; compinit -u
        all() {{ _main_complete; compstate[insert]=all }}; zle -C all complete-word all
        finish() {{ print -r -- $BUFFER >offers; exit }}; zle -N finish
        bindkey '^I' all '^X' finish; print -z -- {shlex.quote(line)}
        zle-line-init() {{ zle -U $'\\t\\C-x' }}; zle -N zle-line-init"""
    )
    ours, theirs = pty.openpty()
    environment = {**ENVIRONMENT, "ZDOTDIR": str(folder), "TERM": "dumb"}
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    subprocess.run(["zsh", "-di"], env=environment, cwd=folder, timeout=60, **terminal)
    os.close(ours)
    os.close(theirs)
    offers = (folder / "offers").read_text().split()[line.count(" ") :]
    return {offer.rstrip("=") for offer in offers}


@pytest.fixture(scope="module", params=[bash_offers, zsh_offers], ids=["bash", "zsh"])
def offers(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("completion")
    (folder / "old.tacho").touch()
    return lambda line: request.param(line, folder)


@pytest.mark.once
def test_completes_verbs(offers):
    assert offers("tacho ") == offers("tacho --session ") == set(VERBS)


@pytest.mark.once
def test_completes_options(offers):
    for command in COMMANDS:
        wanted = {option for option in options_in_help(command) if option.startswith("--")}
        assert offers(f"{command} --") - {"--help"} == wanted, command


@pytest.mark.parametrize(
    "line, wanted",
    [
        ("tacho report ol", {"old.tacho"}),
        ("tacho --session record -o ol", {"old.tacho"}),
        ("tacho record --sampler ", {"bpf", "perf"}),
        ("tacho export -f s", {"speedscope", "svg", "syscap"}),
        ("tacho record -F 99 -- sha256s", {"sha256sum"}),
    ],
)
@pytest.mark.once
def test_completes_values(offers, line, wanted):
    assert offers(line) == wanted


def test_package_asks_for_what_the_build_needs():
    needed = re.findall(r"^build (\S+)", (ROOT / "tools" / "packages.txt").read_text(), re.M)
    control = (ROOT / "debian" / "control").read_text()
    assert set(needed) - set(re.findall(r"^ ([\w.+-]+)", control, re.M)) == {"build-essential"}


def test_package_has_the_version_of_the_programs():
    version = tacho("--version").stdout.split()[1]
    assert (ROOT / "debian" / "changelog").read_text().startswith(f"tacho ({version})")
