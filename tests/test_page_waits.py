"""The HTML page of a profile that has waits."""

import known
import pytest
from harness import tacho
from pages import ROW_HEIGHT, address, box, chosen, colour, fragment, listed, page_of, table
from pages import running, tip_at, unpack, wait, write

POOL = [(100, tid, "server", "pool", "/system.slice/web.service") for tid in (102, 103)]
IDLE_STACK = ("start_thread", "next_job", "pthread_cond_wait")


def shop(path, network_ms=1200, idle_ms=2000):
    """Two threads work for two seconds, and two more have nothing to do."""
    return write(
        path,
        running(0, known.SERVER, ("main", "checkout", "render"), 800),
        wait(800, known.SERVER, ("main", "checkout", "recv"), network_ms, "network"),
        running(0, known.WORKER, ("start_thread", "rebuild"), 200),
        wait(200, known.WORKER, ("start_thread", "rebuild"), 800, "disk"),
        wait(1000, known.WORKER, ("start_thread", "pthread_mutex_lock"), 1000, "lock"),
        *(wait(0, task, IDLE_STACK, idle_ms, "lock") for task in POOL),
    )


@pytest.fixture(scope="module")
def shop_page(tmp_path_factory):
    return page_of(shop(tmp_path_factory.mktemp("waits") / "shop.tacho"))


@pytest.fixture
def page(tab, shop_page):
    tab.open(shop_page)
    return tab


def legend(tab):
    return (
        dict(listed(tab, "#states")) if tab("isVisible", "#states button >> visible=true") else {}
    )


def total(tab):
    return tab.text("#selection").split(" · ")[0]


def timeline_tip(tab, across):
    head, *layers = tip_at(tab, tab.point("#timeline", across, 40))
    return [head.split(": ")[1], *layers]


def test_it_opens_on_both_with_idle_waits_set_aside(page):
    assert total(page) == "4 s (1 s of CPU, 3 s of waiting)"
    assert page.text("#idle-size") == "4 s set aside"
    assert legend(page) == {
        "running": "25.0%",
        "lock": "25.0%",
        "disk": "20.0%",
        "network": "30.0%",
    }
    assert listed(page, "#tracks") == [["server", "100", "50.0%"], ["worker", "101", "50.0%"]]
    rows = table(page)
    assert rows["[wait:network]"] == ["30.0%", "1.2 s", "30.0%", "0%"]
    assert rows["checkout"] == ["0%", "0 ms", "50.0%", "30.0%"]
    assert "next_job" not in rows
    assert tip_at(page, box(page, 0.1, 3))[:2] == [
        "checkout",
        "50.0%, 2 s (800 ms of CPU, 1.2 s of waiting)",
    ]
    assert tip_at(page, box(page, 0.1, 5)) == [
        "[wait:network]",
        "30.0%, 1.2 s of waiting",
        "waiting for the network",
    ]


def test_the_choice_of_time_governs_everything_and_back_undoes_it(page):
    page("click", "#time [value=cpu]")
    assert fragment(page) == {"time": "cpu"}
    assert total(page) == "1 s of CPU, 1,000 samples"
    assert table(page)["render"][0] == "80.0%"
    assert not any("wait" in name for name in table(page))
    assert listed(page, "#tracks") == [["server", "100", "80.0%"], ["worker", "101", "20.0%"]]
    assert timeline_tip(page, 0.05) == ["2 CPUs", "server 100 1 CPU", "worker 101 1 CPU"]
    assert legend(page) == {} and not page("isVisible", "#idle")

    page.press("w")
    assert total(page) == "3 s of waiting"
    assert legend(page) == {"lock": "33.3%", "disk": "26.7%", "network": "40.0%"}
    assert tip_at(page, box(page, 0.1, 2))[:2] == ["start_thread", "60.0%, 1.8 s of waiting"]
    page("click", "td >> text=checkout")
    assert listed(page, "#callees") == [["40.0%", "recv"]]
    assert "time spent waiting" in page.text("#status")

    page.back()
    assert fragment(page) == {"time": "wait"}
    page.back()
    assert total(page) == "1 s of CPU, 1,000 samples"
    page.back()
    assert total(page) == "4 s (1 s of CPU, 3 s of waiting)"


def test_the_timeline_counts_threads_by_state(page, shop_page):
    assert timeline_tip(page, 0.25) == [
        "2 threads",
        "running 1 thread",
        "waiting for the disk 1 thread",
    ]
    page("click", "#tracks [title=server]")
    assert timeline_tip(page, 0.75) == ["1 thread", "waiting for the network 1 thread"]
    assert legend(page) == {"running": "40.0%", "lock": "0%", "disk": "0%", "network": "60.0%"}

    page.open(shop_page, "range=0.5-1.5")
    assert total(page) == "0.50 s to 1.50 s: 2 s (300 ms of CPU, 1.7 s of waiting)"
    assert table(page)["[wait:network]"][1] == "700 ms", "a range cuts a wait"
    assert page.text("#idle-size") == "2 s set aside"


def test_the_legend_chooses_one_state(page, shop_page):
    page("click", "#states [value=lock]")
    assert fragment(page) == {"state": "lock"}
    assert set(table(page)) == {"start_thread", "pthread_mutex_lock", "[wait:lock]"}
    assert listed(page, "#tracks") == [["worker", "101", "100.0%"]]
    assert legend(page)["network"] == "30.0%", "the other states can still be chosen"
    assert "time in the state lock" in page.text("#status")
    page.press("Escape")
    assert fragment(page) == {}

    page.open(shop_page, "time=constructor&state=nothing&idle=x")
    assert total(page) == "4 s (1 s of CPU, 3 s of waiting)"


def test_the_switch_brings_idle_waits_in(page, shop_page):
    page("click", "#show-idle")
    assert page.text("#idle-size") == "4 s included"
    assert table(page)["[wait:lock]"][:2] == ["62.5%", "5 s"]
    assert timeline_tip(page, 0.75)[:2] == [
        "4 threads",
        "waiting for a lock or a condition 3 threads",
    ]
    page.press("w", "w")
    assert fragment(page) == {"time": "wait", "idle": "shown"}
    seen = page.text("main")
    page.open(shop_page, address(page))
    assert page.text("main") == seen and page("isChecked", "#show-idle")


def test_idle_waits_stay_in_a_single_thread_or_if_they_are_all(tab, tmp_path):
    alone = running(0, POOL[0], ("main",), 100), wait(100, POOL[0], IDLE_STACK, 900, "lock")
    tab.open(page_of(write(tmp_path / "alone.tacho", *alone)))
    assert tab.text("#idle-size") == "900 ms included"
    tab("click", "#show-idle")
    assert (total(tab), fragment(tab)) == ("100 ms of CPU, 100 samples", {"idle": "hidden"})

    pool = (wait(0, task, IDLE_STACK, 1000, "lock") for task in POOL)
    tab.open(page_of(write(tmp_path / "pool.tacho", *pool)))
    assert total(tab) == "2 s of waiting"
    assert not tab("isVisible", "#time"), "there is no CPU time to choose"


def test_idle_waits_stay_if_their_state_was_asked_for(tab, tmp_path):
    tab.open(page_of(shop(tmp_path / "shop.tacho"), "--state", "lock"))
    assert (total(tab), tab.text("#idle-size")) == ("5 s of waiting", "4 s included")


def test_each_state_has_a_pattern_of_its_own(tab, tmp_path):
    states = "cpu throttled lock disk network pipe poll sleep child stopped other".split()
    waits = (wait(100 * i, known.SERVER, ("main",), 100, state) for i, state in enumerate(states))
    tab.open(page_of(write(tmp_path / "all.tacho", *waits)))
    assert tab.text("#states").split()[:2] == ["no", "cpu"]
    # Which pixels of each swatch are darker than its lightest.
    patterns = """[...document.querySelectorAll('#states canvas')].map((canvas) => {
      const { data } = canvas.getContext('2d').getImageData(0, 0, 16, 8);
      const greens = [...data].filter((_, i) => i % 4 === 1);
      return greens.map((green) => Number(green < Math.max(...greens) - 20)).join('');
    })"""
    assert len({pattern for pattern in tab("evaluate", patterns) if "1" in pattern}) == len(states)


def test_the_box_of_a_wait_is_patterned(page):
    def shades(depth):
        return {colour(page, 0.2 + i / 1240, depth) for i in range(8)}

    assert len(shades(4)) == 1 and len(shades(5)) > 1


def test_a_function_shows_how_much_of_it_waited_and_why(page):
    """`start_thread` is the right half: 10% running, then 50% for a lock and 40% for the disk."""
    fill = colour(page, 0.51, 2)
    ran, lock, disk = (colour(page, across, 2 + 14.5 / ROW_HEIGHT) for across in (0.51, 0.7, 0.9))
    assert ran == fill and lock[2] > lock[0] and disk[2] < disk[0] and disk != fill
    waits = ["waiting for a lock or a condition 1 s", "waiting for the disk 800 ms"]
    assert tip_at(page, box(page, 0.7, 2))[3:] == waits
    page.press("i")
    assert tip_at(page, box(page, 0.1, 2))[::3] == ["recv", "waiting for the network 1.2 s"]


def test_a_page_without_waits_has_none_of_this(tab, tmp_path):
    tab.open(page_of(shop(tmp_path / "shop.tacho"), "--time", "cpu"), "time=wait&state=lock")
    assert total(tab) == "1 s of CPU, 1,000 samples"
    tab.press("w", "?")
    assert not tab("isVisible", "#waits") and "wait" not in tab.text("#help").lower()


def test_a_diff_has_the_same_choices(tab, tmp_path):
    sides = shop(tmp_path / "old.tacho"), shop(tmp_path / "new.tacho", 2200, 3000)
    tacho("diff", *sides, "--absolute", "-o", tmp_path / "diff.html")
    tab.open(tmp_path / "diff.html")
    assert not tab("isVisible", "#timeline")
    assert table(tab)["[wait:lock]"] == ["+2 s", "5 s", "7 s", "+2 s"], "as in the text"
    tab("click", "#show-idle")
    assert next(iter(table(tab).items())) == ("[wait:network]", ["+1 s", "1.2 s", "2.2 s", "+1 s"])
    assert tab.text("#idle-size") == "4 s → 6 s set aside"
    assert "+1 s" in tab.text("#states [value=network]")

    tacho("diff", *sides, "--shares", "-o", tmp_path / "diff.html")
    tab.open(tmp_path / "diff.html", "idle=hidden")
    assert table(tab)["render"][:3] == ["−4.0 pt", "20.0%", "16.0%"]
    tab("click", "#time [value=cpu]")
    assert table(tab)["render"][1:3] == ["80.0%", "80.0%"], "shares are of the time shown"

    tacho("diff", *sides, "-o", tmp_path / "diff.html")
    tab.open(tmp_path / "diff.html")
    assert table(tab)["[wait:network]"][1:3] == ["0.600 threads", "0.733 threads"]
    tab("click", "#time [value=cpu]")
    assert table(tab)["render"][1] == "0.400 CPUs"


def test_thinning_keeps_the_total_of_each_state(tab, tmp_path):
    """Over a million nodes, in steps that are long enough to hold running and waiting alike."""
    path, parts = tuple("abcdefghijklmnopqrstuvwxyz" * 4), []
    for i in range(12000):
        stack, state = (f"f{i}", *path), (None, "disk", "pipe", "pipe")[i % 4]
        parts.append(wait(i, POOL[0], stack, 1, state) if state else running(i, POOL[0], stack, 1))
    parts.append(running(900_000, POOL[1], ("late",), 1))
    tab.open(page_of(write(tmp_path / "wide.tacho", *parts)), "only=pool/102")
    assert "Rare stacks are thinned" in tab.text("#notices")
    assert [table(tab)[name][1] for name in ("z", "[wait:disk]", "[wait:pipe]")] == [
        "3 s",
        "3 s",
        "6 s",
    ]
    tab("click", "#time [value=cpu]")
    assert table(tab)["z"][:2] == ["100.0%", "3 s"]


def test_ten_thousand_idle_threads_give_a_small_page_that_shows_the_stuck_one(tab, tmp_path):
    tasks = [(100, tid, *POOL[0][2:]) for tid in range(1000, 11000)]
    pool = (wait(0, task, IDLE_STACK, 50, "lock") for task in tasks)
    stuck = wait(25, known.WORKER, ("start_thread", "pthread_mutex_lock"), 25, "lock")
    page = page_of(write(tmp_path / "pool.tacho", *pool, stuck))
    assert len(unpack(page)) < 10_000
    tab.open(page)
    assert tab.text("#selection").endswith("in steps of 1 ms")
    assert listed(tab, "#tracks") == [["worker", "101", "100.0%"]]
    assert tab.text("#idle-size") == "8.33 min set aside"
    assert "The idle waits of 10000 threads are merged" in tab.text("#notices")
    tab("click", "#show-idle")
    assert timeline_tip(tab, 0.2)[0] == "10000 threads"


def convoy(path):
    """`server` and the pool queue for two locks, which `worker` and a pool's thread let go."""
    holder, other = (known.WORKER, ("main", "rebuild")), (POOL[1], ("main", "flush"))
    return write(
        path,
        [(0, ["command\tserver --private"])],
        running(0, known.WORKER, holder[1], 1000),
        running(0, known.SERVER, ("main", "render"), 200),
        wait(200, known.SERVER, ("main", "get", "pthread_mutex_lock"), 600, "lock", holder),
        wait(800, known.SERVER, ("main", "read"), 200, "disk"),
        wait(0, POOL[0], ("main", "log", "pthread_mutex_lock"), 200, "lock", other),
        wait(200, POOL[0], IDLE_STACK, 800, "lock"),
    )


def test_a_lane_has_the_states_of_a_thread_and_a_wait_in_it_its_wakers(tab, tmp_path):
    tab.open(page_of(convoy(tmp_path / "convoy.tacho")))
    tab.press("l")
    assert [entry[1] for entry in listed(tab, "#tracks")] == ["101", "100", "102"]
    states = [tip_at(tab, tab.point("#timeline", across, 30))[1] for across in (0.1, 0.5, 0.9)]
    assert [text.removesuffix(" 1 thread") for text in states] == [
        "running",
        "waiting for a lock or a condition",
        "waiting for the disk",
    ]
    assert "idle" in tip_at(tab, tab.point("#timeline", 0.5, 50))[1]
    tab("mouse.click", *tab.point("#timeline", 0.5, 30))
    assert (chosen(tab), fragment(tab)["only"]) == ("[wait:lock]", "server/100")
    assert listed(tab, "#wakers") == ["100.0% worker (101) in main › rebuild".split()]


def test_the_box_of_a_wait_has_its_own_wakers(tab, tmp_path):
    capture = convoy(tmp_path / "convoy.tacho")
    tab.open(page_of(capture), "search=wait:lock")
    assert [entry[:2] for entry in listed(tab, "#wakers")] == [
        ["75.0%", "worker"],
        ["25.0%", "pool"],
    ]
    tab.press("n", "n")
    assert listed(tab, "#wakers") == ["100.0% pool (103) in main › flush".split()]
    assert b"--private" not in unpack(page_of(capture))
    assert b"rebuild" not in unpack(page_of(capture, "--tid", "100")), "the filter left it out"


@pytest.mark.parametrize("busy_ms", [10, 100])
def test_the_page_and_the_report_set_the_same_waits_aside(tab, tmp_path, busy_ms):
    """A heartbeat of a hundredth of the time does not make a pool busy."""
    pool = (wait(0, task, IDLE_STACK, 1000, "lock") for task in POOL)
    capture = write(tmp_path / "pool.tacho", *pool, running(0, known.SERVER, ("beat",), busy_ms))
    tab.open(page_of(capture))
    in_report = "aside" in tacho("report", capture).stdout
    assert ("set aside" in tab.text("#idle-size")) == in_report == (busy_ms == 100)
