"""The builds of Python and PHP that the tests run, and the frames that a capture has of them."""

import functools
import itertools
import json
import re
import shutil
import subprocess
from collections import namedtuple

import conda_forge
import pytest
from bench.rig import wait_until
from harness import MAX_CUT_BY_CHANCE, PROGRAMS, TACHO, need, need_sampler, record, run, tacho

CONDA_PYTHONS = ["3.8", "3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]
CONDA_PHPS = ["7.4", "8.0", "8.1", "8.5"]
PHP_JIT = ["-d", "opcache.enable_cli=1", "-d", "opcache.jit_buffer_size=16M", "-d"]

# What replaces generated code, or the program's end, costs a worker that is behind a few stacks in
# a row, however short the scene is.
MAX_CUT_IN_GENERATED = 10

Frame = namedtuple("Frame", "function source line language")
Sample = namedtuple("Sample", "comm frames is_whole end")


def versions(*others):
    """The parameters for Debian's build, and for those that only `--long` runs."""
    return ["debian", *(pytest.param(version, marks=pytest.mark.long) for version in others)]


def find_python(version, *packages):
    """A version that ends in `-stripped` is a copy without symbols."""
    need_sampler("bpf")
    if version == "debian":
        need("/usr/bin/python3")
        return "/usr/bin/python3"
    number = version.removesuffix("-stripped")
    minor = number.rstrip("t")
    build = f"*cp{number.replace('.', '')}" if number.endswith("t") else "*cp*[0-9n]"
    python = conda_forge.install(f"python={minor}.*={build}", *packages) / "bin" / "python3"
    if number == version:
        return python
    stripped = python.with_name("stripped")
    if not stripped.exists():
        run("strip", "-o", stripped, python)
    return stripped


def find_php(version):
    """The command, with opcache loaded but not switched on."""
    need_sampler("bpf")
    if version == "debian":
        need("php")
        return [shutil.which("php")]
    php = conda_forge.install(f"php={version}") / "bin" / "php"
    return [php] if version == "8.5" else [php, "-d", "zend_extension=opcache"]


def ask_minor(python):
    return int(run(python, "-c", "import sys; print(sys.version_info[1])").stdout)


@functools.lru_cache(maxsize=65536)
def parse_frame(text):
    frame = json.loads(f'{{"function"{text.rstrip(",]}")}}}')
    fields = frame["function"], frame["source"], frame["line"], frame["language"]
    return None if frame["kernel"] else Frame(*fields)


def samples(capture, *options):
    """Every sample, with its user frames from the outermost. Most frames repeat, and parsing each
    of them would take longer than the recording."""
    found = []
    for line in tacho("dump", capture, "--json", "--no-inline", *options).stdout.splitlines():
        head, *frames = line.split('{"function"')
        event = json.loads(head + "]}" if frames else head)
        if event["type"] == "sample":
            parsed = [frame for frame in map(parse_frame, reversed(frames)) if frame]
            found.append(Sample(event["comm"], parsed, not event["truncated"], event["end"]))
    return found


def names(sample):
    """The functions of the language, without what tells them from their namesakes."""
    return [frame.function.split(" (")[0] for frame in sample.frames if frame.language]


def under(found, function, at_least=50):
    chosen = [sample for sample in found if function in names(sample)]
    assert len(chosen) >= at_least, [names(sample) for sample in found[::50]]
    return chosen


def fraction(found, wanted):
    assert found
    return sum(bool(wanted(item)) for item in found) / len(found)


def assert_whole(found, at_least=0.99):
    """For generated code."""
    cut = [sample.end for sample in found if not sample.is_whole]
    assert len(found) > len(cut), cut
    assert len(cut) <= max((1 - at_least) * len(found), MAX_CUT_IN_GENERATED), cut


def legible(found, but=MAX_CUT_BY_CHANCE):
    """Leaves out the samples that say that a frame or a name could not be read, as while the kernel
    moves its page. They may be BUT, or one in a hundred."""

    def is_legible(sample):
        return (sample.is_whole or sample.end == "too-deep") and "[unknown]" not in names(sample)

    rest = [(sample.end, names(sample)[-5:]) for sample in found if not is_legible(sample)]
    assert len(rest) < len(found) and len(rest) <= max(but, len(found) // 100), rest
    return list(filter(is_legible, found))


def attach(folder, spawn, command, *flags):
    """Starts an endless scene that prints a line, and then records 5,000 samples of it or more."""
    process = spawn(*command, stdout=subprocess.PIPE)
    process.stdout.readline()
    capture = folder / "attached.tacho"
    recorder = spawn(TACHO, "record", "-o", capture, *flags, "-p", process.pid)

    @functools.cache
    def count_samples(size):
        said = tacho("info", "--json", capture, status=None).stdout
        return json.loads(said)["samples"] if said else 0

    wait_until(lambda: capture.exists() and count_samples(capture.stat().st_size) >= 5000)
    recorder.terminate()
    assert recorder.wait() == 0
    process.kill()
    return capture


def play(folder, interpreter, scene, seconds=0.3, flags=(), **options):
    """Records a scene of programs/scenes.py, or with a list for a command, of scenes.php."""
    is_php = isinstance(interpreter, list)
    command = (
        [*interpreter, PROGRAMS / "scenes.php"] if is_php else [interpreter, PROGRAMS / "scenes.py"]
    )
    with open(folder / "output", "w") as output:
        return record(
            folder,
            *command,
            scene,
            seconds,
            flags=flags,
            sampler="bpf",
            capture_output=False,
            stdout=output,
            stderr=subprocess.PIPE,
            **options,
        )


def assert_split(capture):
    """Checks the scene `split`. In 5,000 samples, 3 points are four standard deviations, and a
    timer that is late adds up to 2. How soon an interpreter is recognised depends on the machine's
    load, so that is left out."""
    found = list(itertools.dropwhile(lambda sample: not names(sample), samples(capture)))
    assert fraction(found, lambda sample: sample.is_whole) >= 0.99
    work = under(found, "spin", at_least=2000)
    for function, share in (("sixty", 0.6), ("thirty", 0.3), ("ten", 0.1)):
        measured = fraction(work, lambda sample: names(sample)[1:] == ["split", function, "spin"])
        assert measured == pytest.approx(share, abs=0.05)


def count_churned(found):
    """Checks the samples of the scene `churn`, and counts those that show a witness."""
    count = 0
    for sample in found:
        own = [frame for frame in sample.frames if frame.language]
        for frame, callee in zip(own, [*own[1:], None]):
            if made := re.fullmatch(r"made(\d+)", frame.function):
                number = int(made[1])
                assert frame.source == f"file{number}.py"
                if callee is not None and callee.function != "[unknown]":
                    assert (callee.function, frame.line) == (
                        f"witness{number % 100}",
                        number % 7 + 2,
                    )
                    count += 1
    return count
