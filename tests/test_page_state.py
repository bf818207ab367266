"""The page has one state: it is in the address, every pane follows it, and Back undoes a step."""

import known
import pytest
from harness import tacho
from pages import address, box, chosen, fragment, labels, listed, page_of, status, table, tip_at

SCROLLER = "document.getElementById('flame-scroll')"
ARGUMENTS = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"
INSTANCES = [
    f"storage::engine::btree::Cursor<{ARGUMENTS}, {kind}>::advance_to_leaf(unsigned long)"
    for kind in ("int", "double")
]


def folded_page(path, lines):
    path.write_text("".join(line + "\n" for line in lines))
    return page_of(path)


@pytest.fixture(scope="module")
def service_page(tmp_path_factory):
    return page_of(known.service(tmp_path_factory.mktemp("page")))


@pytest.fixture(scope="module")
def hard_page(tmp_path_factory):
    """A chain 200 deep, 3,000 functions too narrow to draw, and names that read as patterns."""
    chain = ";".join(f"level{i}" for i in range(200))
    odd = ["operator[]", "Big::operator+=", "Big::operator=", "cc1plus+0x80a", "cc1plus0x80a"]
    lines = [
        f"app;main;{chain};needle 6000",
        "app;main;wide;needle 1",
        "app;main;wide 2000",
        *(f"app;main;crowd;tiny{i:04} 1" for i in range(3000)),
        *(f"app;main;{name} 100" for name in odd),
        f"app;main;{'a_rather_long_name' * 4} 499",
    ]
    return folded_page(tmp_path_factory.mktemp("page") / "hard.folded", lines)


def is_in_view(tab, selector, within):
    return tab.read(
        f"""(() => {{
          const [part, whole] = [`{selector}`, `{within}`].map(
            (name) => document.querySelector(name).getBoundingClientRect());
          return part.top >= whole.top - 1 && part.bottom <= whole.bottom + 1;
        }})()"""
    )


def test_a_search_that_is_typed_and_erased_leaves_no_empty_step(tab, service_page):
    tab.open(service_page)
    tab.press("i", "/", "a", "Backspace")
    tab.back()
    assert tab.read("location.hash") == "#inverted=1&search=a"


def test_back_undoes_one_step_of_any_kind(tab, service_page):
    tab.open(service_page)
    steps = [
        lambda: tab.press("/", "m", "a", "Tab"),
        lambda: tab.drag("#timeline", 0.05, 0.45),
        lambda: tab.press("/", "End", "l", "l", "Tab"),
        lambda: tab.press("1", "ArrowRight"),
        lambda: tab.press("ArrowLeft"),
        lambda: tab.press("ArrowDown"),
        lambda: tab("click", "tbody tr"),
        lambda: tab("click", "th >> text=Total"),
        lambda: tab("click", "#theme"),
    ]
    seen = []
    for step in steps:
        seen.append((address(tab), tab.text("main"), tab.read("search.value")))
        step()
    assert fragment(tab)["search"] == "mall"
    for earlier in reversed(seen):
        tab.back()
        assert (address(tab), tab.text("main"), tab.read("search.value")) == earlier


def test_a_held_key_is_one_step(tab, service_page):
    tab.open(service_page)
    tab.press("1")
    for _ in range(3):
        tab("keyboard.down", "ArrowRight")
    tab("keyboard.up", "ArrowRight")
    assert fragment(tab) == {"range": "0.4-0.6"}
    tab.back()
    assert fragment(tab) == {}


def test_text_matches_as_it_was_typed_and_no_pattern_freezes(tab, hard_page):
    tab.open(hard_page)
    for text, name in [
        ("operator[]", "operator[]"),
        ("operator+=", "Big::operator+="),
        ("cc1plus+0x80a", "cc1plus+0x80a"),
    ]:
        tab("fill", "#search", text)
        assert list(table(tab)) == [name]
    tab("fill", "#search", "operator*=")
    assert not table(tab), "an operator that is absent is no pattern either"

    tab("fill", "#search", r"(\w+_?)+hash$")
    assert tab("textContent", "#matched") in ("Searching…", "This pattern takes too long.")
    tab("fill", "#search", "^wi.e$")
    assert list(table(tab)) == ["wide"]


def test_a_search_goes_to_deep_and_narrow_matches(tab, hard_page):
    tab.open(hard_page)
    tab("fill", "#search", "needle")
    tab.press("Enter")
    assert "needle" in labels(tab, "flame") and "level199" in labels(tab, "flame")
    assert status(tab).startswith("needle · 50.0%") and "box 1 of 2" in tab.text("#matched")
    tab.press("n")
    assert status(tab).startswith("needle · 0.01%") and "wide" in labels(tab, "flame")
    tab("click", "#next-match")
    assert "box 1 of 2" in tab.text("#matched")


def test_the_strip_of_narrow_functions_opens(tab, hard_page):
    tab.open(hard_page)
    assert tip_at(tab, box(tab, 0.6, 4))[0] == "3,000 functions too narrow to draw"
    tab("mouse.click", *box(tab, 0.6, 4))
    first = [label for label in labels(tab, "flame") if label.startswith("tiny")]
    assert len(first) == 14
    tab.press("2", *["ArrowRight"] * 14)
    assert status(tab).startswith("2,986 functions too narrow")
    tab.press("Enter")
    second = [label for label in labels(tab, "flame") if label.startswith("tiny")]
    assert len(second) == 14 and not set(first) & set(second)


def test_the_tip_and_a_click_are_of_the_box_under_the_pointer(tab, hard_page):
    tab.open(hard_page)
    place = box(tab, 0.2, 5)
    assert tip_at(tab, place)[0] == "level2"
    tab("mouse.wheel", 0, 170)
    tab.wait_until(f"{SCROLLER}.scrollTop > 0 && tip.firstChild.textContent !== 'level2'")
    tab("evaluate", f"{SCROLLER}.scrollTop = 340")
    assert tab.text("#tip").splitlines()[0] == "level22"
    tab("mouse.click", *place)
    # A real second click would count as that only if this machine were quick enough.
    second = f"{{ detail: 2, clientX: {place[0]}, clientY: {place[1]} }}"
    tab("evaluate", f"flame.dispatchEvent(new MouseEvent('click', {second}))")
    assert chosen(tab) == "level22"
    assert tab.text("#tip").splitlines()[0] == "level25", "the zoom has moved the graph"


def test_end_and_page_down_go_as_far_as_they_say(tab, hard_page):
    tab.open(hard_page)
    rows = tab.read(f"{SCROLLER}.clientHeight") // 17 - 1
    tab.press("2", "PageDown", "PageDown")
    assert rows > 10 and tab.read(f"{SCROLLER}.scrollTop") == 2 * rows * 17
    assert status(tab).startswith(f"level{2 * rows - 3} ")
    tab.press("Home", "End")
    assert status(tab).startswith("needle · 50.0%") and "needle" in labels(tab, "flame")


def test_arrows_stay_on_boxes_that_are_drawn(tab, service_page):
    tab.open(service_page)
    tab("mouse.click", *box(tab, 0.3, 3))
    tab.press("2", "ArrowUp", "ArrowUp", "ArrowRight", "ArrowDown", "ArrowDown", "ArrowLeft")
    assert status(tab).startswith("walk · "), "and not `parse`, which is wider"


def test_the_table_and_the_callers_follow_the_graph_and_the_search(tab, hard_page):
    tab.open(hard_page)
    tab("mouse.click", *box(tab, 0.2, 9))
    assert chosen(tab) == "level6" and listed(tab, "#callers") == [["50.0%", "level5"]]
    assert tab.read("document.querySelector('tr[aria-selected=true]').title") == "level6"
    assert is_in_view(tab, "tr[aria-selected=true]", "#function-scroll")
    tab("fill", "#search", "wide")
    assert chosen(tab) == "wide" and list(table(tab)) == ["wide"]


def test_any_of_many_threads_can_be_chosen_and_the_choice_is_named(tab, tmp_path):
    lines = []
    for i in range(64):
        lines += known.samples(len(lines), (1, 100 + i, "app", "pool", "/"), ("main",), 70 - i)
    page = page_of(known.write(tmp_path / "pool.tacho", lines))
    tab.open(page)
    tab("focus", "#tracks")
    tab.press("End")
    assert fragment(tab) == {"only": "pool/163"}
    tab.open(page, address(tab))
    assert tab.text("#selection").startswith("pool 163: 7 ms of CPU")
    tab("waitForSelector", "#tracks [aria-selected=true]")
    assert is_in_view(tab, "#tracks [aria-selected=true]", "#tracks")


def test_one_pid_on_two_hosts_is_two_tracks(tab, tmp_path):
    lines = []
    for host, count in ("east", 300), ("west", 100):
        lines += [f"host\t{host}", *known.samples(len(lines), known.SERVER, (host,), count)]
    tab.open(page_of(known.write(tmp_path / "hosts.tacho", lines)))
    assert [entry[-2:] for entry in listed(tab, "#tracks")] == [
        ["east", "75.0%"],
        ["west", "25.0%"],
    ]
    tab.press("1", "ArrowDown", "ArrowDown")
    assert list(table(tab)) == ["west"]
    tab("click", "#group-by [value=host]")
    assert listed(tab, "#tracks") == [["east", "75.0%"], ["west", "25.0%"]]


def test_two_ranges_are_compared_by_keyboard_or_pointer(tab, service_page):
    tab.open(service_page, "range=0-0.6")
    tab.press("c")
    assert "now select the range to compare with 0.000 s to 0.600 s" in tab.text("#selection")
    tab.press("ArrowRight")
    assert fragment(tab) == {"baseline": "0-0.6", "range": "0.6-1.2"}
    assert table(tab)["next_token"][0] == "−1.000 CPUs"
    assert {"before", "after"} <= set(labels(tab, "timeline"))

    tab.open(service_page, "range=0-0.6")
    tab("keyboard.down", "Shift")
    tab.drag("#timeline", 0.76, 0.96)
    tab("keyboard.up", "Shift")
    assert table(tab)["compress"][0] == "−1.000 CPUs"
    tab.press("Escape")
    assert fragment(tab) == {"range": "0-0.6"}


def test_a_diff_in_shares_says_that_the_whole_changed(tab, tmp_path):
    for side, count in ("old", 500), ("new", 1000):
        known.write(tmp_path / side, known.samples(0, known.SERVER, ("main", "hot"), count))
    sides = tmp_path / "old", tmp_path / "new"
    warning = "The total is 2 times what it was, and points compare shares of it."
    assert warning in " ".join(tacho("diff", *sides, "--shares").stdout.split())
    tacho("diff", *sides, "--shares", "-o", tmp_path / "diff.html")
    tab.open(tmp_path / "diff.html")
    assert warning in tab.text("#cautions") and table(tab)["hot"][0] == "~ +0.00 pt"
    tab("click", "#cautions button >> text=CPU time")
    assert table(tab)["hot"][:3] == ["+500 ms", "500 ms", "1 s"]
    assert not tab("isVisible", "#cautions")


def test_nothing_is_told_by_colour_alone(tab, service_page, tmp_path):
    tab.open(service_page)
    assert {"script [j]", "page_fault [k]", "next_token [i]"} <= set(labels(tab, "flame"))

    tacho("diff", *known.regression(tmp_path), "--shares", "-o", tmp_path / "diff.html")
    tab.open(tmp_path / "diff.html")
    assert labels(tab, "flame")[-5:] == ["write", "▲", "parse", "▼", "cache"]
    assert table(tab)["write"][0] == "~ +1.0 pt"
    tab.press("?")
    assert "▲ grew" in tab.text("#help") and "timeline" not in tab.text("#help").lower()


@pytest.fixture
def small_tab(tab):
    tab.resize(800, 600)
    yield tab
    tab.resize()


@pytest.mark.parametrize("view", ["theme=dark", "baseline=0-0.5&range=0.5-1"])
def test_a_small_window_shows_whole_figures_and_own_names(small_tab, tmp_path, view):
    lines = []
    for name in INSTANCES:
        lines += known.samples(len(lines), known.SERVER, ("main", name, "compare_keys"), 500)
    small_tab.open(page_of(known.write(tmp_path / "long.tacho", lines)), view)
    small_tab("click", "td >> text=compare_keys")
    own = small_tab.read("[...callers.querySelectorAll('.own')].map((name) => name.textContent)")
    assert sorted(own) == ["advance_to_leaf ‹double›", "advance_to_leaf ‹int›"]
    cut = """[...document.querySelectorAll('.own, .number, button, output, html')]
      .filter((e) => e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > 800)
      .map((e) => e.textContent)"""
    assert small_tab.read(cut) == []
    assert small_tab.read("document.documentElement.scrollHeight") <= 600
    assert small_tab.read(f"{SCROLLER}.clientHeight") >= 8 * 17


def test_the_tab_key_reaches_every_control(tab, service_page):
    tab.open(service_page, "range=0-1&search=a&zoom=1&theme=dark")
    count = tab.read(
        """(window.unseen = new Set([...document.querySelectorAll('button, input, summary, canvas')]
          .filter((e) => e.offsetParent && !e.closest('dialog'))),
        addEventListener('focusin', ({ target }) => unseen.delete(target)), unseen.size)"""
    )
    assert count > 20
    for _ in range(2 * count):
        tab.press("Tab")
        if tab("evaluate", "unseen.size") == 0:
            break
    assert tab.read("[...unseen].map((e) => e.outerHTML)") == []
