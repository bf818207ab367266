"""The HTML page, used in headless Chromium as a person would use it."""

import re

import known
import pytest
from harness import BUILD, run, tacho
from pages import (
    address,
    box,
    cells_of,
    chosen,
    colour,
    fragment,
    listed,
    page_of,
    status,
    table,
    tip_at,
)


@pytest.fixture(scope="module")
def service_page(tmp_path_factory):
    return page_of(known.service(tmp_path_factory.mktemp("page")))


@pytest.fixture
def page(tab, service_page):
    tab.open(service_page)
    return tab


def test_first_view_has_the_figures_and_the_notices(page):
    rows = table(page)
    assert list(rows)[:3] == ["compress", "script", "next_token"]
    assert rows["compress"] == ["30.0%", "900 ms", "30.0%"]
    assert rows["walk"] == ["0%", "0 ms", "13.3%"], "recursion counts once"
    assert rows["malloc"] == ["13.3%", "400 ms", "23.3%"]
    assert "3 s of CPU, 3,000 samples" in page.text("#selection")
    assert re.search("25 samples .*lost", page.text("#notices"))
    assert "3.3% of the stacks are truncated" in page.text("#notices")
    assert "not recorded" in tip_at(page, page.point("#timeline", 0.62, 40))[0]
    assert tip_at(page, page.point("#timeline", 0.1, 40))[0].endswith("1 CPU")
    assert "25 samples lost" in tip_at(page, page.point("#timeline", 0.5, 40))


def test_kinds_of_frame_have_their_own_colours(page):
    places = {
        "inlined": (0.1, 4),
        "JIT": (0.4, 3),
        "kernel": (0.6, 4),
        "truncated": (0.99, 2),
    }
    for kind, place in places.items():
        assert tip_at(page, box(page, *place))[2].startswith(kind)
        assert kind in page.text("#legend")
    colours = {kind: colour(page, *place) for kind, place in places.items()}
    strongest = {kind: "rgb"[rgb.index(max(rgb))] for kind, rgb in colours.items()}
    assert strongest == {"inlined": "r", "JIT": "g", "kernel": "b", "truncated": "r"}
    assert colours["inlined"][1] > colours["truncated"][1] + 40


def test_a_drag_selects_a_range_and_a_track_a_thread(page):
    page.drag("#timeline", 0.26, 0.6)
    assert set(table(page)) == {"script", "page_fault", "start_thread", "malloc"}
    assert tip_at(page, box(page, 0.5, 2))[0] == "start_thread"
    page("mouse.click", *page.point("#timeline", 0.9, 40))
    assert "range" not in fragment(page)

    page("click", "#group-by [value=thread]")
    page("click", "#tracks [title=worker]")
    assert table(page)["script"][0] == "70.0%"
    page("click", "#group-by [value=unit]")
    page("click", "#tracks [title='backup.service']")
    assert table(page)["compress"][0] == "90.0%"


def test_a_click_zooms_and_back_undoes_it(page):
    assert tip_at(page, box(page, 0.3, 3))[:2] == ["walk", "13.3%, 400 ms of CPU, 400 samples"]
    page("mouse.click", *box(page, 0.3, 3))
    assert tip_at(page, box(page, 0.02, 6))[0] == "malloc"
    assert listed(page, "#callers") == [["13.3%", "main"]]
    page.back()
    assert tip_at(page, box(page, 0.02, 3))[0] == "parse"


def test_inversion_puts_leaves_above_their_callers(page):
    page("click", "#direction [value='1']")
    assert [tip_at(page, box(page, 0.1, depth))[0] for depth in (1, 2, 3)] == [
        "compress",
        "main",
        "backup",
    ]
    assert tip_at(page, box(page, 0.8, 4))[:2] == ["walk", "13.3%, 400 ms of CPU, 400 samples"]


def test_search_counts_each_matching_stack_once(page):
    plain = colour(page, 0.3, 3)
    page("fill", "#search", "^(walk|MALLOC|malloc)$")
    assert page.text("#matched") == "23.3% matched in 2 functions, as a pattern"
    assert set(table(page)) == {"walk", "malloc"}
    match, leads_to_match, other = colour(page, 0.3, 3), colour(page, 0.3, 2), colour(page, 0.1, 3)
    assert len({plain, match, leads_to_match, other}) == 4
    page("fill", "#search", "parse(")
    assert page.text("#matched") == "0% matched in 0 functions"


def test_long_names_lose_their_template_arguments_first(tab, tmp_path):
    arguments = "<std::basic_string<char, std::char_traits<char> >, int>"
    names = {
        f"std::map{arguments}::operator[]": "std::map<…>::operator[]",
        f"std::operator<< {arguments}(int) const": "std::operator<< <…>",
        f"<alloc::vec::Vec{arguments} as Drop>::drop": "<alloc::vec::Vec<…> as Drop>::drop",
    }
    (tmp_path / "long.folded").write_text("".join(f"app;{name} 1\n" for name in names))
    tab.open(page_of(tmp_path / "long.folded"))
    assert set(table(tab)) == {"app", *names.values()}
    assert tab.read("chosen.title") in names


def test_the_table_sorts_and_shows_callers_and_callees(page):
    page("click", "th >> text=Total")
    assert page.read(cells_of("tbody tr"))[0][:4] == ["0%", "0 ms", "33.3%", chosen(page)]
    page("click", "th >> text=Function")
    assert list(table(page)) == sorted(table(page))
    page("click", "td >> text=malloc")
    assert listed(page, "#callers") == [["13.3%", "walk"], ["10.0%", "start_thread"]]
    assert listed(page, "#callees") == [["10.0%", "page_fault"]]
    page("click", "#callers button")
    assert chosen(page) == "walk"


def test_everything_works_by_keyboard(page):
    page.press("2", "ArrowDown", "ArrowRight", "ArrowDown")
    assert status(page).startswith("main · 30.0%")
    page.press("Enter")
    assert "zoom" in fragment(page)
    page.press("Escape", "1", "ArrowRight", "Shift+ArrowRight", "ArrowRight")
    assert fragment(page) == {"range": "0.2-0.6"}
    assert table(page)["next_token"][0] == "100.0%"
    page.press("Escape", "ArrowDown")
    assert "compress" not in table(page)
    page.press("Escape", "3", "ArrowDown")
    assert chosen(page) == "script"
    page.press("/", "w", "a", "l", "Enter", "i", "?")
    assert fragment(page).items() >= {"search": "wal", "inverted": "1"}.items()
    assert page("isVisible", "#help")


def test_the_fragment_restores_the_view(page, service_page):
    light = colour(page, 0.5, 1)
    page.drag("#timeline", 0.1, 0.4)
    page.press("t", "i")
    page("mouse.click", *box(page, 0.1, 1))
    page("fill", "#search", "ma")
    seen = page.text("main"), colour(page, 0.5, 1)
    assert sum(seen[1]) < sum(light) / 2
    page.open(service_page, address(page))
    assert (page.text("main"), colour(page, 0.5, 1)) == seen

    page.open(
        service_page, "range=9-x&window=5-1&zoom=7.x&function=-1&by=constructor&sort=q&only=z"
    )
    assert "3,000 samples" in page.text("#selection")


def test_a_diff_sets_noise_apart(tab, tmp_path):
    tacho("diff", *known.regression(tmp_path), "--shares", "-o", tmp_path / "diff.html")
    tab.open(tmp_path / "diff.html")
    assert not tab("isVisible", "#timeline")
    assert list(table(tab).items())[:2] == [
        ("cache", ["−30.0 pt", "30.0%", "0%", "−30.0 pt"]),
        ("parse", ["+29.0 pt", "20.0%", "49.0%", "+29.0 pt"]),
    ]
    write, parse, cache = (0.2, 2), (0.7, 2), (0.95, 2)
    assert tip_at(tab, box(tab, *write))[1] == "50.0% → 51.0%, within sampling noise"
    warmth = [colour(tab, *place)[0] - colour(tab, *place)[2] for place in (parse, write, cache)]
    assert warmth[0] > 50 and abs(warmth[1]) < 10 and warmth[2] < -50
    tab("click", "#widths [value=after]")
    assert tip_at(tab, box(tab, *cache))[0] == "parse"

    tacho("diff", *known.regression(tmp_path), "--absolute", "-o", tmp_path / "diff.html")
    tab.open(tmp_path / "diff.html")
    assert tip_at(tab, box(tab, *write))[1] == "500 ms → 1.02 s, +520 ms"


def test_hostile_names_stay_text(tab, tmp_path):
    tab.open(page_of(known.hostile(tmp_path)))
    names = set(known.HOSTILE.values())
    assert set(table(tab)) == names | {"main"}
    assert {tip_at(tab, box(tab, 0.1 + i / 5, 3))[0] for i in range(5)} == names
    assert all(name in tab.text("#tracks") for name in names)
    assert tab("evaluate", "document.querySelectorAll('img, script').length") == 2


def test_the_page_may_not_use_the_network(page):
    refusal = """new Promise((done) => {
      addEventListener("securitypolicyviolation", (event) => done(event.effectiveDirective));
      fetch("data:,anything").then(() => done("fetched"), () => {});
    })"""
    assert page.despite("Content.Security.Policy", "evaluate", refusal) == "connect-src"


def test_folded_text_and_an_empty_result_have_a_page(tab, tmp_path):
    (tmp_path / "stacks.folded").write_text("app;main;a 30\napp;main;b 10\n")
    tab.open(page_of(tmp_path / "stacks.folded"))
    assert not tab("isVisible", "#timeline")
    assert table(tab)["a"] == ["75.0%", "30", "75.0%"]
    tab.open(page_of(known.service(tmp_path), "--pid", "1"))
    assert "No sample passes the filters" in tab.text("#notices")


def test_too_many_stacks_are_thinned_without_bias(tab, tmp_path):
    """Over a million nodes: every stack has its own long path, and a quarter end in `rare`."""
    path = ";".join("abcdefghijklmnopqrstuvwxyz" * 4)
    lines = (f"app;f{i};{path};{'common' if i % 4 else 'rare'} 1\n" for i in range(12000))
    (tmp_path / "wide.folded").write_text("".join(lines))
    tab.open(page_of(tmp_path / "wide.folded"))
    assert "Rare stacks are thinned" in tab.text("#notices")
    rare, common = (int(table(tab)[name][1].replace(",", "")) for name in ("rare", "common"))
    assert rare + common == 12000
    assert rare == pytest.approx(3000, rel=0.06)


def test_a_long_history_is_binned_and_keeps_its_total(tab, tmp_path):
    capture = tmp_path / "hours.tacho"
    capture.write_bytes(run(BUILD / "tests" / "varied-capture", 24000, 1, text=False).stdout)
    tab.open(page_of(capture))
    assert "24,000 samples" in tab.text("#selection")
    assert "in steps of 500 ms" in tab.text("#selection")
    tab.drag("#timeline", 0.5, 1.01)
    assert re.match(r"22:38:\d\d to 23:03:20 UTC: .* 12,0\d\d samples", tab.text("#selection"))


def test_past_the_limit_threads_are_merged_by_program(tab, tmp_path):
    lines = []
    for pid in range(1, 10501):
        name = "odd" if pid % 2 else "even"
        lines += known.samples(pid, (pid, pid, name, name, "/"), ("main",), 1)
    tab.open(page_of(known.write(tmp_path / "many.tacho", lines)))
    assert "The 500 least busy threads are merged" in tab.text("#notices")
    assert sorted(listed(tab, "#tracks")) == [["even", "50.0%"], ["odd", "50.0%"]]
