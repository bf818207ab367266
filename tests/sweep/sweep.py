"""Profiles real programs, and checks tacho's stacks against gdb and against the code's calls."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from calls import StepChecker, Verdict
from captures import Capture, Sample, Stack
from catalog import COMPILED, Program, fetch, read_catalog
from processes import adopt_orphans
from runs import HERE, RunError, Runner
from stops import Outcome, compare, pair_stops

MIN_WHOLE = 0.99
MIN_SAMPLES = 50
MIN_STOPS = 5
MAX_EXAMPLES = 3
MAX_SHOWN_FRAMES = 8
ROW = "{:14}{:10}{:11}{:>8}{:>8}{:>8}{:>8}{:>8}{:>6}{:>6}{:>6}{:>7}  {}"
HEADINGS = "program kind language samples whole named steps proved wrong same part differ".split()
WRONG_STEPS = {
    Verdict.NO_CALL: "follows no call",
    Verdict.OTHER_CALLEE: "follows a call that cannot reach the callee",
}


@dataclass
class Result:
    samples: list[Sample] = field(default_factory=list)
    steps: Counter[Verdict] = field(default_factory=Counter)
    stops: Counter[Outcome] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)

    def share(self, count: int) -> str:
        return f"{count / max(1, len(self.samples)):.1%}"


def check_samples(program: Program, capture: Capture, result: Result) -> None:
    result.samples = capture.samples
    own = sum(sample.process == program.process for sample in capture.samples)
    whole = sum(sample.is_whole for sample in capture.samples)
    if own < MIN_SAMPLES:
        result.failures.append(f"only {own} samples are of {program.process}")
    elif program.language in COMPILED and whole < MIN_WHOLE * len(capture.samples):
        result.failures.append(f"under {MIN_WHOLE:.0%} of its stacks are whole")

    checker = StepChecker(capture.files)
    for stack in {sample.user for sample in capture.samples}:
        checker.check_stack(stack)
    result.steps = Counter(checker.verdicts.values())
    wrong = [(step, verdict) for step, verdict in checker.verdicts.items() if verdict.is_wrong]
    for (callee, caller), verdict in wrong[:MAX_EXAMPLES]:
        result.failures.append(
            f"a return address {WRONG_STEPS[verdict]}\n  callee {callee}\n  caller {caller}"
        )


def describe_difference(ours: Stack, theirs: Stack) -> str:
    shared = next((i for i, (a, b) in enumerate(zip(ours, theirs)) if a[:2] != b[:2]), len(ours))
    start = max(0, shared - 2)
    lines = ["a whole stack disagrees with gdb"]
    for who, stack in ("tacho", ours), ("gdb", theirs):
        shown = enumerate(stack[start : start + MAX_SHOWN_FRAMES], start)
        lines += [f"  {who:5} #{depth} {frame}" for depth, frame in shown]
    return "\n".join(lines)


def check_stops(stops: Path, capture: Capture, result: Result) -> None:
    checker = StepChecker(capture.files)
    pairs = list(pair_stops(stops, capture))
    if len(pairs) < MIN_STOPS:
        result.failures.append(f"only {len(pairs)} of gdb's stops have a sample")
    for sample, theirs in pairs:
        if sample.is_whole:
            outcome = compare(sample.user, theirs, checker)
            result.stops[outcome] += 1
            if outcome is Outcome.DIFFERENT and result.stops[outcome] <= MAX_EXAMPLES:
                result.failures.append(describe_difference(sample.user, theirs))


def examine(program: Program, folder: Path, options: argparse.Namespace) -> Result:
    result, prefix = Result(), options.cache / program.name
    runner = Runner(program, folder, prefix, shlex.split(options.record))
    try:
        fetch(program, prefix)
        runner.prepare()
        check_samples(program, runner.sample(), result)
        check_stops(*runner.stop_with_gdb(options.stops), result)
    except subprocess.CalledProcessError as error:
        result.failures.append(f"{error}\n{error.stderr}")
    except (RunError, subprocess.TimeoutExpired) as error:
        result.failures.append(str(error))
    return result


def reasons(result: Result) -> tuple[Counter[str], Counter[str]]:
    """Why stacks are not whole, and why they are not named, each with the file at fault."""
    ends: Counter[str] = Counter()
    unknown: Counter[str] = Counter()
    for sample in result.samples:
        if not sample.is_whole:
            file = os.path.basename(sample.user[-1].file) if sample.user else ""
            ends[f"{sample.end} {file}".strip()] += 1
        if frame := next((f for f in sample.kernel + sample.user if f.unknown), None):
            unknown[f"{frame.unknown} {os.path.basename(frame.file)}".strip()] += 1
    return ends, unknown


def print_result(program: Program, result: Result) -> None:
    ends, unknown = reasons(result)
    total = len(result.samples)
    cells = [
        *(program.name, program.kind, program.language, total),
        *(result.share(total - rest.total()) for rest in (ends, unknown)),
        result.steps.total() - result.steps[Verdict.UNCHECKED],
        result.steps[Verdict.PROVED],
        sum(result.steps[verdict] for verdict in WRONG_STEPS),
        *(result.stops[outcome] for outcome in Outcome),
    ]
    print(ROW.format(*cells, "FAILED" if result.failures else "").rstrip())
    for title, counts in ("not whole", ends), ("not named", unknown):
        parts = [f"{result.share(n)} {why}" for why, n in counts.most_common(MAX_EXAMPLES)]
        if rest := sum(n for _, n in counts.most_common()[MAX_EXAMPLES:]):
            parts.append(f"{result.share(rest)} others")
        if parts:
            print(f"    {title}: {', '.join(parts)}")
    for failure in result.failures:
        print(textwrap.indent(failure, "    ! "))
    sys.stdout.flush()


def parse_options() -> tuple[argparse.Namespace, list[Program]]:
    parser = argparse.ArgumentParser(prog="tools/sweep", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="only these programs, kinds or languages")
    add("--quick", action="store_true", help="only the few programs that CI runs")
    add("--stops", type=int, default=40, metavar="N", help="how often gdb stops each program")
    add("--record", default="", metavar="OPTIONS", help="more options for tacho record")
    add("--keep", type=Path, metavar="DIR", help="keep inputs, captures and logs there")
    add(
        "--programs", type=Path, default=HERE / "programs.toml", metavar="FILE", help="another list"
    )
    add("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()

    programs = [p for p in read_catalog(options.programs) if p.quick or not options.quick]
    for name in options.names:
        if not any(name in (p.name, p.kind, p.language) for p in programs):
            parser.error(f"{options.programs} has no program, kind or language '{name}'")
    if options.names:
        programs = [p for p in programs if {p.name, p.kind, p.language} & set(options.names)]
    if os.geteuid() != 0:
        parser.error("sampling context switches needs root")
    return options, programs


def main() -> int:
    options, programs = parse_options()
    counts: Counter[str] = Counter()
    adopt_orphans()
    print(ROW.format(*HEADINGS, "").rstrip())
    for program in programs:
        if program.conda and not shutil.which("micromamba"):
            print(f"{program.name:14}skipped: it comes from conda-forge, which needs micromamba")
            counts["skipped"] += 1
            continue
        if options.keep:
            options.keep.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{program.name}-", dir=options.keep)).resolve()
        try:
            result = examine(program, folder, options)
        finally:
            if not options.keep:
                shutil.rmtree(folder)
        print_result(program, result)
        counts["failed" if result.failures else "passed"] += 1
    print(", ".join(f"{counts[word]} {word}" for word in ("passed", "failed", "skipped")))
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
