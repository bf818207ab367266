"""A tab of a headless browser, for the tests and the benchmark of the page."""

import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any, Optional

ROOT = Path(__file__).resolve().parents[2]
NAME = os.environ.get("TACHO_BROWSER", "chromium")

# Chromium's headless shell lacks the browser's own window, and takes half the time.
CHOICES = {
    "chromium": ["chromium-headless-shell", "chromium"],
    "firefox": ["firefox-esr", "firefox"],
}
PROGRAM = next((path for name in CHOICES[NAME] if (path := shutil.which(name))), NAME)

# A list fills itself late in the frame after the one in which its size has changed.
SETTLE = """(async () => {
  do {
    for (let i = 0; i < 2; i++) await new Promise(requestAnimationFrame);
    await new Promise((done) => setTimeout(done));
  } while (document.querySelector("[aria-busy=true]"));
})()"""


def missing() -> Optional[str]:
    """Why there can be no browser, if so."""
    for program in ("node", PROGRAM):
        if shutil.which(program) is None:
            return f"{program} is not installed"
    if not (ROOT / "tests" / "node_modules" / "playwright-core").exists():
        return "playwright-core is not installed; run 'npm ci' in tests/"
    return None


def isolation() -> list[str]:
    """The start of a command that has only a loopback, where the kernel lets us make one."""
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    words = ["unshare", *user, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    works = subprocess.run([*words, "true"], capture_output=True).returncode == 0
    return words if works else []


class Tab:
    """Calling it calls a method of Playwright's page. Any error or request in the page raises."""

    def __init__(self) -> None:
        driver = str(Path(__file__).with_name("driver.js"))
        command = [*isolation(), "node", driver, NAME, PROGRAM]
        self.complaint: Optional[str] = None
        self.driver = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __call__(self, method: str, *values: Any) -> Any:
        return self.despite(None, method, *values)

    def despite(self, complaint: Optional[str], method: str, *values: Any) -> Any:
        """From here to the next page, the browser may log errors that match COMPLAINT."""
        self.complaint = complaint or self.complaint
        assert self.driver.stdin and self.driver.stdout
        print(json.dumps([method, *values]), file=self.driver.stdin, flush=True)
        answer = json.loads(self.driver.stdout.readline())
        for problem in answer["problems"]:
            assert self.complaint and re.search(self.complaint, problem), problem
        if method == "goto":
            self.complaint = complaint
        return answer.get("result")

    def close(self) -> None:
        self.driver.communicate(timeout=60)

    def load(self, path: Path, fragment: str = "", despite: Optional[str] = None) -> None:
        # With the same query, a new fragment would not load the page again.
        self.despite(despite, "goto", f"{path.resolve().as_uri()}?{time.time_ns()}#{fragment}")

    def open(self, path: Path, fragment: str = "") -> None:
        self.load(path, fragment)
        self("waitForSelector", "body:not(.loading)")
        assert self.read("document.body.className") == "ready", self.text("#failure")

    def resize(self, width: int = 1280, height: int = 800) -> None:
        self("setViewportSize", {"width": width, "height": height})

    def read(self, expression: str) -> Any:
        """Its value, once the page has done all that it was asked."""
        return self("evaluate", f"{SETTLE}.then(() => ({expression}))")

    def wait_until(self, condition: str) -> None:
        frame = "await new Promise(requestAnimationFrame)"
        self("evaluate", f"(async () => {{ while (!({condition})) {frame}; }})()")

    def navigate(self, statement: str) -> None:
        """Runs a statement that changes the fragment, and waits until the page has heard of it."""
        listen = "addEventListener('hashchange', () => done(), { once: true })"
        self("evaluate", f"new Promise((done) => {{ {listen}; {statement}; }})")

    def back(self) -> None:
        self.navigate("history.back()")

    def text(self, selector: str) -> str:
        return str(self.read(f"document.querySelector({json.dumps(selector)}).innerText"))

    def press(self, *keys: str) -> None:
        for key in keys:
            self("keyboard.press", key)

    def point(self, selector: str, across: float, down: float) -> tuple[float, float]:
        """A place in an element: a part of its width, and pixels from its top."""
        box = self.read(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")
        return round(box["x"] + across * box["width"]), round(box["y"] + down)

    def drag(self, selector: str, start: float, end: float) -> None:
        places = [self.point(selector, across, 40) for across in (start, end)]
        self("mouse.move", *places[0])
        self("mouse.down")
        self("mouse.move", *places[1], {"steps": 2})
        self("mouse.up")
