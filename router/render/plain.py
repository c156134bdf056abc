"""What a page says where scripts do not run, as in a mail program's preview.

It is read from the data that the scripts get, so every kind of page has it. A dict makes a line of those of
its WORDS that are text. Its SENTENCES, its notes, its other dicts and its lists are set under that line.
"""

import html
from typing import Any

from router.core.text import one_line
from router.render.credit import OSM_CREDIT

WORDS = (
    *("heading", "mark", "name", "label", "title", "address", "instruction", "time", "duration"),
    *("distance", "size", "totals", "travel"),
)
SENTENCES = ("summary", "note", "problem")
DRAWN_ONLY = ("streets", "legs")
HEADINGS = {"steps": "Directions", "origins": "Origins", "destinations": "Destinations"}
STYLE = """<style>
.folium-map { display: none }
body { height: auto !important }
.sr-plain { max-width: 44em; margin: 0 auto; padding: 0 1em; font: 15px/1.5 system-ui, sans-serif;
  overflow-wrap: anywhere }
.sr-plain li p { margin: 0.2em 0 }
</style>"""


def plain_heading(title: str) -> str:
    notice = f"The map needs a browser that runs JavaScript. {OSM_CREDIT}."
    return _without_scripts(f"{STYLE}<h1>{escaped(title)}</h1><p><small>{notice}</small></p>")


def plain_body(data: dict[str, Any]) -> str:
    return _without_scripts(_outline(data))


def _without_scripts(markup: str) -> str:
    return f'<noscript><div class="sr-plain">{markup}</div></noscript>'


def _outline(data: dict[str, Any]) -> str:
    def texts(names: tuple[str, ...]) -> list[str]:
        return [text for name in names if isinstance(text := data.get(name), str) and text]

    parts = [f"<p>{escaped(line)}</p>" for line in (" · ".join(texts(WORDS)), *texts(SENTENCES)) if line]
    parts += [f"<p><em>{escaped(note)}</em></p>" for note in data.get("notes") or ()]
    for name, value in data.items():
        if name in DRAWN_ONLY:
            continue
        if isinstance(value, dict):
            parts.append(_outline(value))
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            rows = "".join(f"<li>{row}</li>" for row in map(_outline, value) if row)
            tag = "ul" if "mark" in value[0] else "ol"
            heading = f"<h2>{HEADINGS[name]}</h2>" if name in HEADINGS else ""
            parts.append(rows and f"{heading}<{tag}>{rows}</{tag}>")
    return "".join(parts)


def escaped(text: str) -> str:
    """A brace could open a tag of Jinja, if the page is used as a template."""
    return html.escape(one_line(text)).replace("{", "&#123;")
