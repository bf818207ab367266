"""Captures in which every figure is known."""

from collections import Counter

from harness import BUILD, run

BUILD_ID = "0123456789abcdef0123456789abcdef01234567"
START_SECONDS = 1_700_000_000
SERVER = (100, 100, "server", "server", "/system.slice/web.service")
WORKER = (100, 101, "server", "worker", "/system.slice/web.service")
BACKUP = (200, 200, "backup", "backup", "/system.slice/backup.service")

# A second of one thread, a second of another, a gap of a second, and a second of another process.
PHASES = [
    (0, SERVER, ("main", "parse", "next_token_[i]"), 600),
    (600, SERVER, ("main", "walk", "walk", "walk", "malloc"), 400),
    (1000, WORKER, ("start_thread", "script_[j]"), 700),
    (1700, WORKER, ("start_thread", "malloc", "page_fault_[k]"), 300),
    (3000, BACKUP, ("main", "compress"), 900),
    (3900, BACKUP, ("[truncated]", "deep"), 100),
]
TOTAL = sum(count for *_, count in PHASES)
LOST = 25

# Each name as a program has it, and as tacho shows it.
HOSTILE = {
    b"</script><script>alert(1)</script>": "</script><script>alert(1)</script>",
    b"<img src=x onerror=alert(2)><!--]]>&amp;": "<img src=x onerror=alert(2)><!--]]>&amp;",
    b"say \"it\"; 'so' \\ %s": "say \"it\"; 'so' \\ %s",
    b"two\nlines\x1b[2J\x07": r"two\x0alines\x1b[2J\x07",
    b"bad\xff\xc3 bytes \xe2\x80\xae \xc3\xa9": r"bad\xff\xc3 bytes \xe2\x80\xae é",
}


def field(value):
    raw = value if isinstance(value, bytes) else str(value).encode()
    return "".join(chr(byte) if 32 < byte < 127 and byte != 92 else f"\\{byte:03o}" for byte in raw)


def samples(start_ms, task, frames, count):
    """The lines for COUNT samples, a millisecond apart."""
    end, frames = ("cut", frames[1:]) if frames[:1] == ("[truncated]",) else ("whole", frames)
    rest = "\t".join(field(value) for value in (*task, end, *frames))
    return [f"sample\t{start_ms + i}\t{rest}" for i in range(count)]


def write(path, lines):
    script = "".join(line + "\n" for line in lines).encode()
    path.write_bytes(run(BUILD / "tests" / "script-capture", input=script, text=False).stdout)
    return path


def service(folder):
    before, after = (
        [line for p in part for line in samples(*p)] for part in (PHASES[:4], PHASES[4:])
    )
    return write(folder / "service.tacho", [*before, f"lost\t1999\t{LOST}", "gap", *after])


def hostile(folder):
    """Each name is a process, its thread and its one function."""
    lines = []
    for i, name in enumerate(HOSTILE):
        lines += samples(100 * i, (10 + i, 10 + i, name, name, "/"), ("main", name), 100)
    return write(folder / "hostile.tacho", lines)


def regression(folder):
    """Two captures: `parse` grows, `cache` goes, and `write` moves by no more than chance."""
    paths = []
    for name, counts in [("before", (200, 300, 500)), ("after", (980, 0, 1020))]:
        lines = []
        for function, count in zip(("parse", "cache", "write"), counts):
            lines += samples(len(lines), SERVER, ("main", function), count)
        paths.append(write(folder / f"{name}.tacho", lines))
    return paths


def stacks_of_service():
    """Counts by thread name and frames, without their suffixes."""
    return Counter(
        {(task[3], *(frame.split("_[")[0] for frame in frames)): n for _, task, frames, n in PHASES}
    )
