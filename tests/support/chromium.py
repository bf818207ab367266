"""A tab of headless Chromium, for the tests and the benchmark of the page."""

import json
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any, Optional

ROOT = Path(__file__).resolve().parents[2]


def missing() -> Optional[str]:
    """Why there can be no browser, if so."""
    for program in ("node", "chromium"):
        if shutil.which(program) is None:
            return f"{program} is not installed"
    if not (ROOT / "tests" / "node_modules" / "playwright-core").exists():
        return "playwright-core is not installed; run 'npm ci' in tests/"
    return None


class Tab:
    """Calling it calls a method of Playwright's page. Any error or request in the page raises."""

    def __init__(self) -> None:
        command = [
            "node",
            str(Path(__file__).with_name("driver.js")),
            str(shutil.which("chromium")),
        ]
        self.driver = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __call__(self, method: str, *values: Any) -> Any:
        assert self.driver.stdin and self.driver.stdout
        print(json.dumps([method, *values]), file=self.driver.stdin, flush=True)
        answer = json.loads(self.driver.stdout.readline())
        assert not answer["problems"], answer["problems"]
        return answer.get("result")

    def close(self) -> None:
        self.driver.communicate(timeout=60)

    def open(self, path: Path, fragment: str = "") -> None:
        # With the same query, a new fragment would not load the page again.
        self("goto", f"{path.resolve().as_uri()}?{time.time_ns()}#{fragment}")
        self("waitForSelector", "body.ready")
        self.settle()

    def settle(self) -> None:
        """A table fills itself in the frame after the one in which its size has changed."""
        frame = "await new Promise(requestAnimationFrame);"
        self("evaluate", f"(async () => {{ {frame * 3} }})()")

    def text(self, selector: str) -> str:
        self.settle()
        return str(self("innerText", selector))

    def press(self, *keys: str) -> None:
        for key in keys:
            self("keyboard.press", key)

    def point(self, selector: str, across: float, down: float) -> tuple[float, float]:
        """A place in an element: a part of its width, and pixels from its top."""
        box = self(
            "evaluate", f"document.querySelector('{selector}').getBoundingClientRect().toJSON()"
        )
        return box["x"] + across * box["width"], box["y"] + down

    def drag(self, selector: str, start: float, end: float) -> None:
        self("mouse.move", *self.point(selector, start, 40))
        self("mouse.down")
        self("mouse.move", *self.point(selector, end, 40), {"steps": 2})
        self("mouse.up")
