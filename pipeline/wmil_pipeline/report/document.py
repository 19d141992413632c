"""Put the report's data, scripts and styles together as one HTML file."""

import base64
import hashlib
import json
from importlib.resources import files

from jinja2 import PackageLoader
from markupsafe import Markup

from wmil.render import picture

# A page without a server cannot import modules. So these are joined, and share their names.
SCRIPTS = (
    "dom",
    "data",
    "statistics",
    "words",
    "address",
    "table",
    "columns",
    "charts",
    "moves",
    "trends",
    "edits",
    "quotes",
    "changes",
    "costs",
    "aspects",
    "views/overview",
    "views/subject",
    "views/items",
    "views/item",
    "views/dimensions",
    "views/compare",
    "views/improve",
    "views/examples",
    "views/checks",
    "views/trust",
    "main",
)
STYLES = ("page", "tables", "charts", "quotes", "narrow", "print")


def as_json(value: object) -> bytes:
    """Write JSON that cannot end the element it stands in, whatever a review says."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    return text.encode().replace(b"<", rb"\u003c")


def _read(name: str) -> str:
    return files(__package__).joinpath("web", name).read_text(encoding="utf-8")


def frame(**variables: object) -> tuple[bytes, bytes]:
    """Return the page before and after its data."""
    script = "\n".join(_read(f"{name}.js") for name in SCRIPTS)
    template = picture.new_environment(PackageLoader(__package__, "web")).get_template("page.html")
    page = template.render(
        variables,
        picture=picture,
        style=Markup("".join(_read(f"styles/{name}.css") for name in STYLES)),
        script=Markup(script),
        # The browser runs this script, and no other.
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    )
    before, after = page.encode().split(b"<!-- data -->")
    return before, after


def data_element(name: str, content: bytes) -> bytes:
    return b'<script type="application/json" id="data-%s">%s</script>\n' % (name.encode(), content)
