#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures the HTML page: the time to write it, its size, and the times to open and to redraw it.

Usage: page.py [--beside OTHER-TACHO] [CAPTURE...]

Without captures it makes a synthetic million samples, and a synthetic day of eight busy CPUs, once
as a recording and once as the history, in which the page also seeks lasting changes. Another build
of tacho takes turns with this one, so that both meet the same noise.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import browser  # noqa: E402

BUILD = Path(os.environ.get("TACHO_BUILD", browser.ROOT / "build"))
DAY = (8 * 19 * 86400, 19)
SYNTHETIC = {"million": (1_000_000, 999), "day": DAY, "history": (*DAY, 1_700_000_000)}
ROUNDS = 11

# Both end when the page has been laid out and its canvases painted.
PAINT = """
  document.body.offsetHeight;
  for (const canvas of document.querySelectorAll("canvas")) {
    canvas.getContext("2d").getImageData(0, 0, 1, 1);
  }"""

# It runs before the page's own script. A question sent later might wait for further frames.
WATCH = f"""window.opened = new Promise((done) => new MutationObserver((_, observer) => {{
  if (document.body?.className !== "ready") return;
  observer.disconnect();
  {PAINT}
  done(performance.now());
}}).observe(document, {{ subtree: true, attributeFilter: ["class"] }}))"""
REDRAW = f"""new Promise((done) => {{
  const start = performance.now();
  addEventListener("hashchange", () => {{
    {PAINT}
    done(performance.now() - start);
  }}, {{ once: true }});
  location.hash = "%s";
}})"""


def used_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def write(tacho: Path, capture: Path, page: Path) -> str:
    start, used = time.monotonic(), used_seconds()
    subprocess.run([tacho, "export", capture, "-o", page], check=True)
    took, size = time.monotonic() - start, page.stat().st_size / 1e6
    return f"written in {took:.1f} s with {used_seconds() - used:.1f} s of CPU, {size:.2f} MB"


def use(tab: browser.Tab, page: Path, times: dict[str, list[float]]) -> None:
    """The selections keep nearly everything, and so are the slowest."""
    tab.load(page)
    times.setdefault("opens", []).append(tab("evaluate", "opened"))
    for name, options in [("redraws", ""), ("inverted", "inverted=1")]:
        for i in range(1, 6):
            tab.read("0")
            took = tab("evaluate", REDRAW % f"range={i / 10}-9999999&{options}")
            times.setdefault(name, []).append(took)


def measure(tab: browser.Tab, builds: list[Path], capture: Path, folder: Path) -> None:
    pages = [folder / f"{i}.html" for i in range(len(builds))]
    written = [write(tacho, capture, page) for tacho, page in zip(builds, pages)]
    times: list[dict[str, list[float]]] = [{} for _ in builds]
    for _ in range(ROUNDS):
        for page, own in zip(pages, times):
            use(tab, page, own)
    print(capture.stem)
    for tacho, text, own in zip(builds, written, times):
        medians = ", ".join(f"{name} in {statistics.median(own[name]):.0f} ms" for name in own)
        print(f"  {tacho}: {text}; {medians}", flush=True)


def synthesize(folder: Path) -> list[Path]:
    same_walks = {**os.environ, "WALKS": "1000000"}
    for name, numbers in SYNTHETIC.items():
        with open(folder / f"{name}.tacho", "wb") as capture:
            command = [str(word) for word in (BUILD / "tests" / "varied-capture", *numbers)]
            subprocess.run(command, stdout=capture, check=True, env=same_walks)
    return [folder / f"{name}.tacho" for name in SYNTHETIC]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--beside", type=Path, action="append", default=[])
    parser.add_argument("captures", type=Path, nargs="*")
    arguments = parser.parse_args()
    if problem := browser.missing():
        sys.exit(problem)
    tab = browser.Tab()
    tab("addInitScript", WATCH)
    with tempfile.TemporaryDirectory() as folder:
        for capture in arguments.captures or synthesize(Path(folder)):
            measure(tab, [BUILD / "tacho", *arguments.beside], capture, Path(folder))
    tab.close()


if __name__ == "__main__":
    main()
