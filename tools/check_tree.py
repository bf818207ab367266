# SPDX-License-Identifier: GPL-2.0-or-later
"""Checks the includes of C files against includes.txt, and that the links in Markdown files lead
somewhere.

Usage: check_tree.py FILE...

Run it at the top of the tree. It prints what is wrong, and then fails.
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

TABLE = Path(__file__).with_name("includes.txt")


def read_table() -> dict[str, set[str]]:
    """For the start of a path, the starts of the paths that it may include."""
    allowed: dict[str, set[str]] = {}
    for own, others in re.findall(r"^([^#\n]+):(.*)", TABLE.read_text(), re.MULTILINE):
        if unknown := set(others.split()) - set(allowed):
            sys.exit(f"{TABLE}: {own} names {min(unknown)}, which has no line above it")
        reach = set(own.split()).union(*(allowed[other] for other in others.split()))
        allowed.update(dict.fromkeys(own.split(), reach))
    return allowed


def wrong_includes(path: Path, allowed: dict[str, set[str]]) -> Iterator[str]:
    def part_of(file: Path) -> str:
        return max(filter(os.path.normpath(file).startswith, allowed), key=len, default="")

    if not part_of(path):
        yield f"no line of {TABLE.name} covers this file"
        return
    for quote, name in re.findall(r'^\s*#\s*include\s*([<"])(.*?)[>"]', path.read_text(), re.M):
        beside = path.parent / name
        header = beside if quote == '"' and beside.exists() else Path(name)
        # The system's headers and config.h are neither in the tree nor in a part.
        if (header.exists() or part_of(header)) and part_of(header) not in allowed[part_of(path)]:
            yield f"{TABLE.name} does not let it include {name}"


def without_code_blocks(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", without_code_blocks(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    text = re.sub(r"`[^`]*`", "", without_code_blocks(page))
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", text):
        target = page.parent / name if name else page
        if not target.exists():
            yield f"it links to {name}, which does not exist"
        elif anchor and anchor not in anchors(target):
            yield f"it links to #{anchor}, but {target.name} has no such heading"


def main() -> None:
    allowed = read_table()
    problems = [
        f"{path}: {problem}"
        for path in map(Path, sys.argv[1:])
        for problem in (
            broken_links(path) if path.suffix == ".md" else wrong_includes(path, allowed)
        )
    ]
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
