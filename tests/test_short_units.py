"""The history knows the unit and the names of a job of which nothing is left a moment later."""

import shutil

from harness import share
from service import Site


def test_the_unit_and_the_program_may_be_gone_at_once(busy):
    with Site() as site:
        site.make_cgroup()
        site.start()
        for number in range(12):
            program = shutil.copy(busy, site.folder / f"job{number}")
            assert site.work(program, 150, unit="job.service").wait() == 0
            (site.cgroup / "job.service").rmdir()
            program.unlink()
        everything, jobs = site.history_stacks(), site.history_stacks("--unit", "job")
        assert jobs.total() >= max(everything.total() * 0.85, 15)
        # A job lasts about three periods, so several samples in a row can fall on exec or exit.
        running = {s: n for s, n in jobs.items() if "_[k]" not in s[-1] and "_dl_start" not in s}
        # A job's first sample wakes the daemon, which on a busy machine is too late for a job or
        # two. By its timer alone, it would be in time for one in six.
        assert share(running, lambda stack: "handle" in stack) > 0.6
