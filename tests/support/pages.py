"""Writes pages, and reads from a browser's tab what they show."""

import base64
import gzip
import re
from urllib.parse import parse_qs

import known
from harness import tacho

ROW_HEIGHT = 17

# The text of an element, without the mark of a function's kind.
PLAIN = """(element) => {
  const copy = element.cloneNode(true);
  for (const mark of copy.querySelectorAll('.mark')) mark.remove();
  return copy.textContent;
}"""


def wait(start_ms, task, frames, length_ms, state, waker=None):
    """The time at which a wait is stored, and its lines. WAKER is a task and its frames."""
    fields = "\t".join(known.field(value) for value in (*task, state, *frames))
    end_ms = start_ms + length_ms
    lines = [f"weight\t{length_ms}", f"wait\t{end_ms}\t{fields}", "weight\t1"]
    if waker:
        lines.append(known.samples(end_ms, *waker, 1)[0].replace("sample", "waker", 1))
    return [(end_ms, lines)]


def running(start_ms, task, frames, length_ms):
    lines = known.samples(start_ms, task, frames, length_ms)
    return [(start_ms + i, [line]) for i, line in enumerate(lines)]


def write(path, *parts):
    events = sorted((event for part in parts for event in part), key=lambda event: event[0])
    return known.write(path, [line for _, lines in events for line in lines])


def page_of(capture, *options):
    page = capture.with_suffix(".html")
    tacho("export", capture, "-o", page, *options)
    return page


def unpack(page):
    """All that the page holds of its profile."""
    packed = re.search(r'application/octet-stream">([^<]*)<', page.read_text())[1]
    return gzip.decompress(base64.b64decode(packed))


def cells_of(selector):
    """An expression for the texts of the children of each such element."""
    return f"[...document.querySelectorAll('{selector}')].map(e => [...e.children].map({PLAIN}))"


def table(tab):
    """The figures of each row, by the name of its function, in the order shown."""
    return {row[-2]: row[:-2] for row in tab.read(cells_of("tbody tr"))}


def listed(tab, selector):
    """The words of each entry of a list."""
    nodes = f"(e) => [...e.childNodes].map(n => n.nodeType === 3 ? n.data : ({PLAIN})(n)).join(' ')"
    entries = f"document.querySelectorAll('{selector} > :is(div, button):not([hidden])')"
    return [text.split() for text in tab.read(f"[...{entries}].map({nodes})")]


def chosen(tab):
    return tab.read(f"({PLAIN})(document.getElementById('chosen'))")


def status(tab):
    return tab.read("document.getElementById('status').textContent")


def address(tab):
    return tab("evaluate", "location.hash.slice(1)")


def fragment(tab):
    return {key: values[0] for key, values in parse_qs(address(tab)).items()}


def box(tab, across, depth):
    return tab.point("#flame", across, (depth + 0.5) * ROW_HEIGHT)


def tip_at(tab, place):
    tab("mouse.move", *place)
    return tab.text("#tip").splitlines()


def pixel(tab, canvas, across, down):
    area = f"Math.floor({canvas}.width * {across}), {int(down)}, 1, 1"
    return tuple(tab.read(f"[...{canvas}.getContext('2d').getImageData({area}).data]"))


def colour(tab, across, depth):
    return pixel(tab, "flame", across, depth * ROW_HEIGHT + 1)[:3]


def labels(tab, canvas):
    """The texts that a canvas gets when the theme is switched. It is then switched back."""
    return tab.read(
        f"""(() => {{
          const [context, texts] = [{canvas}.getContext('2d'), []];
          context.fillText = (text) => texts.push(text);
          theme.click();
          delete context.fillText;
          theme.click();
          return texts;
        }})()"""
    )
