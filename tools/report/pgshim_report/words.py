"""Figures and names as people read them."""

from __future__ import annotations

import unicodedata

_INVISIBLE = ("Cc", "Cf", "Cs", "Zl", "Zp")


def printable(text: str) -> str:
    """Spells out what a terminal would obey, or what would reorder the text around it."""
    return "".join(
        ascii(letter)[1:-1] if unicodedata.category(letter) in _INVISIBLE else letter
        for letter in text
    )


def _three_digits(value: float) -> str:
    return (
        f"{value:,.0f}" if value >= 99.95 else f"{value:.1f}" if value >= 9.995 else f"{value:.2f}"
    )


def duration(seconds: float) -> str:
    for unit, length in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= length:
            return f"{_three_digits(seconds / length)} {unit}"
    return f"{seconds * 1e9:.0f} ns" if seconds else "0"


def size(count: float) -> str:
    units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]
    while count >= 1024 and len(units) > 1:
        count /= 1024
        units.pop(0)
    return f"{count:.0f} {units[0]}" if count % 1 == 0 or count >= 10 else f"{count:.1f} {units[0]}"


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0


def percent(part: float, whole: float) -> str:
    return f"{100 * ratio(part, whole):.1f}%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def change(before: float, after: float) -> str:
    """Of a time."""
    if not before or not after:
        return "gone" if before else "new" if after else "same"
    factor = max(before / after, after / before)
    return "same" if factor < 1.005 else f"{factor:.2f}× {'faster' if after < before else 'slower'}"
