"""Real programs to profile, for tests and benchmarks.

Each function prepares its input in a folder and returns a command that takes very roughly SCALE
seconds of CPU time and prints little.
"""

import random
import subprocess
from collections.abc import Callable
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parents[1] / "programs"


def sqlite3(folder: Path, scale: float = 1) -> list[str]:
    rows = int(420000 * scale)
    query = f"""
        CREATE TABLE t AS
          WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {rows})
          SELECT i, i * 7919 % 10007 AS k, printf('%x-%d', i * 2654435761, i % 97) AS s FROM n;
        CREATE INDEX by_s ON t(s);
        SELECT sum(n) FROM (SELECT k, count(DISTINCT substr(s, 1, 4)) AS n FROM t GROUP BY k);
        SELECT count(*) FROM t AS a JOIN t AS b ON a.s = b.s WHERE b.s LIKE '%a%1%';
    """
    return ["sqlite3", ":memory:", query]


def xz(folder: Path, scale: float = 1) -> list[str]:
    chance = random.Random(1)
    words = [chance.randbytes(chance.randint(1, 5)).hex() for _ in range(5000)]
    text = folder / "words.txt"
    text.write_text(" ".join(chance.choices(words, k=int(320000 * scale))))
    return ["xz", "-T2", "--block-size=256KiB", "--keep", "--force", str(text)]


def python(folder: Path, scale: float = 1) -> list[str]:
    script = f"""
import json, re
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
for _ in range({int(150 * scale)}):
    rows = [{{"id": i, "name": str(i * 7919), "tags": [i, i / 3]}} for i in range(1000)]
    text = json.dumps(sorted(rows, key=lambda row: row["name"]))
    re.findall(r"[1-4]+7", text)
    json.loads(text)
    fibonacci(20)
"""
    return ["/usr/bin/python3", "-c", script]


def gxx(folder: Path, scale: float = 1) -> list[str]:
    source, output = PROGRAMS / "templates.cc", folder / "templates.o"
    return [
        "g++",
        "-O2",
        f"-DKINDS={max(1, round(3 * scale))}",
        "-c",
        str(source),
        "-o",
        str(output),
    ]


def rust(folder: Path, scale: float = 1) -> list[str]:
    program = folder / "words-rust"
    subprocess.run(["rustc", "-Copt-level=1", "-o", program, PROGRAMS / "words.rs"], check=True)
    return [str(program), str(int(1500 * scale))]


def go(folder: Path, scale: float = 1) -> list[str]:
    program = folder / "trees-go"
    subprocess.run(["go", "build", "-o", program, PROGRAMS / "trees.go"], check=True)
    return [str(program), str(int(1000 * scale))]


def node(folder: Path, scale: float = 1) -> list[str]:
    script = f"""
        const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
        for (let round = 0; round < {int(300 * scale)}; round++) {{
          const rows = Array.from(Array(1000), (_, i) => ({{ id: i, name: `${{i * 7919}}` }}));
          rows.sort((a, b) => (a.name < b.name ? -1 : 1));
          const text = JSON.stringify(rows).replace(/[1-4]+7/g, (match) => match.length);
          new Map(JSON.parse(JSON.stringify(text.split(","))).map((part, i) => [part, i]));
          fibonacci(24);
        }}
    """
    return ["node", "-e", script]


# By the program that each needs.
WORKLOADS: dict[str, Callable[[Path, float], list[str]]] = {
    "sqlite3": sqlite3,
    "xz": xz,
    "/usr/bin/python3": python,
    "g++": gxx,
    "rustc": rust,
    "go": go,
    "node": node,
}
