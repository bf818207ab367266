#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures the HTML page: its size, the time to open it, and the time to redraw a selection.

Usage: page.py [CAPTURE...]

Without captures it makes a synthetic million samples, and a synthetic day of eight busy CPUs.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import chromium  # noqa: E402

BUILD = Path(os.environ.get("TACHO_BUILD", chromium.ROOT / "build"))
SYNTHETIC = {"million": (1_000_000, 999), "day": (8 * 19 * 86400, 19)}

# From the change of the address until the page has been laid out and its canvases painted.
REDRAW = """new Promise((done) => {
  const start = performance.now();
  addEventListener("hashchange", () => {
    document.body.offsetHeight;
    for (const canvas of document.querySelectorAll("canvas")) {
      canvas.getContext("2d").getImageData(0, 0, 1, 1);
    }
    done(performance.now() - start);
  }, { once: true });
  location.hash = "%s";
})"""


def redraw_ms(tab: chromium.Tab, options: str) -> list[float]:
    """Selections that keep nearly everything, which are the slowest."""
    return [tab("evaluate", REDRAW % f"range={i / 10}-9999999&{options}") for i in range(1, 10)]


def measure(tab: chromium.Tab, capture: Path, page: Path) -> None:
    start = time.monotonic()
    subprocess.run([BUILD / "tacho", "export", capture, "-o", page], check=True)
    print(f"{capture.stem}: written in {time.monotonic() - start:.1f} s")
    print(f"  size {page.stat().st_size / 1e6:.2f} MB")
    start = time.monotonic()
    tab.open(page)
    print(f"  opens in {time.monotonic() - start:.2f} s")
    for name, options in [("top down", ""), ("inverted", "inverted=1")]:
        times = redraw_ms(tab, options)
        print(f"  redraws {name} in {statistics.median(times):.0f} ms, at worst {max(times):.0f}")
    print(f"  {tab.text('#selection')}")
    print(f"  {tab('textContent', '#notices ul')}")


def synthesize(folder: Path) -> list[Path]:
    for name, numbers in SYNTHETIC.items():
        with open(folder / f"{name}.tacho", "wb") as capture:
            command = [str(word) for word in (BUILD / "tests" / "varied-capture", *numbers)]
            subprocess.run(command, stdout=capture, check=True)
    return [folder / f"{name}.tacho" for name in SYNTHETIC]


def main() -> None:
    if problem := chromium.missing():
        sys.exit(problem)
    tab = chromium.Tab()
    with tempfile.TemporaryDirectory() as folder:
        for capture in [Path(name) for name in sys.argv[1:]] or synthesize(Path(folder)):
            measure(tab, capture, Path(folder) / "page.html")
    tab.close()


if __name__ == "__main__":
    main()
