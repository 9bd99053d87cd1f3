"""Builds HTML. Every string is escaped unless this module has made it, so names stay text."""

from __future__ import annotations

import base64
import hashlib
from html import escape
from pathlib import Path

_ASSETS = ("style.css", "sort.js")


class Html(str):
    """Markup, as opposed to text."""


def join(*children: str) -> Html:
    return Html("".join(child if isinstance(child, Html) else escape(child) for child in children))


def _attribute(key: str, value: object) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return f' {key.replace("_", "-")}="{escape(text)}"'


def tag(name: str, /, *children: str, **attributes: object) -> Html:
    """`name` may go on with classes, as in "div.card". An attribute's _ stands for -."""
    element, *classes = name.split(".")
    attributes["class"] = " ".join(classes) or None
    written = "".join(_attribute(*pair) for pair in attributes.items() if pair[1] is not None)
    return Html(f"<{element}{written}>{join(*children)}</{element}>")


def document(title: str, *body: str) -> Html:
    """One file that loads nothing, and may run no script but its own."""
    style, script = (Path(__file__).with_name(name).read_text("utf-8") for name in _ASSETS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    head = Html(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
    )
    page = tag(
        "html",
        tag("head", head, tag("title", title), tag("style", Html(style))),
        tag("body", tag("main", *body), tag("script", Html(script))),
        lang="en",
    )
    return Html(f"<!DOCTYPE html>\n{page}\n")
