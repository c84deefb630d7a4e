"""Self-contained HTML pages. Templates escape every value, and a page may run only its own script."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

_HERE = Path(__file__).parent


def render_page(name: str, **values: Any) -> str:
    """Fill templates/NAME.html, with the styles and assets/NAME.js, if there is one, inside it."""
    style = "".join(_asset(sheet) for sheet in ("base.css", "report.css"))
    script = _asset(f"{name}.js") if (_HERE / "assets" / f"{name}.js").exists() else ""
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = _environment().get_template(f"{name}.html")
    return template.render(style=Markup(style), script=Markup(script), script_hash=script_hash, **values)


def _asset(name: str) -> str:
    return (_HERE / "assets" / name).read_text(encoding="utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
