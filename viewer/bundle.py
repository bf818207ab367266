# SPDX-License-Identifier: GPL-2.0-or-later
"""Joins the page's sources into the C strings that report/formats/html.c writes around a profile.

Usage: bundle.py page.html page.css MODULE.js... OUTPUT.c

The modules become one inline script, in the order given and without their imports and
comments, so their top-level names must differ.
"""

import base64
import hashlib
import re
import sys
from pathlib import Path


def allow(source: str) -> str:
    """The content security policy's word for just this inline source."""
    digest = base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
    return f"'sha256-{digest}'"


def join_page(html: str, style: str, modules: list[str]) -> str:
    script = re.sub(r"^import [^;]*;\n", "", "\n".join(modules), flags=re.MULTILINE)
    # Types and comments are a third of the text, which the browser would have to sum and parse.
    script = re.sub(r"^ *(/\*\*(?:(?!\*/).)*\*/|//[^\n]*)\n", "", script, flags=re.M | re.S)
    policy = (
        f"default-src 'none'; script-src {allow(script)}; style-src {allow(style)}; "
        "worker-src blob:; base-uri 'none'; form-action 'none'"
    )
    for mark, replacement in [
        ("@POLICY@", policy),
        ('<link rel="stylesheet" href="page.css" />', f"<style>{style}</style>"),
        ('<script type="module" src="main.js">', f'<script type="module">{script}'),
    ]:
        before, after = html.split(mark)
        html = before + replacement + after
    return html


def c_string(name: str, text: str) -> str:
    lines = text.encode().splitlines(keepends=True)
    literals = ("".join(f"\\{byte:03o}" for byte in line) for line in lines)
    return f"const char {name}[] =\n" + "\n".join(f'  "{line}"' for line in literals) + ";\n"


def main() -> None:
    html, style, *modules = (Path(name).read_text(encoding="utf-8") for name in sys.argv[1:-1])
    head, tail = join_page(html, style, modules).split("@PROFILE@")
    source = c_string("tacho_page_head", head) + c_string("tacho_page_tail", tail)
    Path(sys.argv[-1]).write_text(source, encoding="ascii")


if __name__ == "__main__":
    main()
