"""How a text becomes words."""

import unicodedata
from typing import Any

from nearkin.kit import label, plain_cell
from nearkin_plugins.common.cells import LISTS


class _Spacing(dict[int, str]):
    """A table for `str.translate` that keeps letters, digits and combining marks, and makes the rest spaces."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        if "VARIATION SELECTOR" in unicodedata.name(character, ""):
            kept = ""  # These are marks too, but only say how to draw the character before, such as an emoji.
        else:
            kept = character if unicodedata.category(character)[0] in "LMN" else " "
        return self.setdefault(point, kept)


_SPACING = _Spacing()
_ASCII = bytes(ord(chr(point).lower()) if chr(point).isalnum() else ord(" ") for point in range(128)) * 2


def words_of(cell: Any) -> list[str]:
    """The case-folded words of a text, or of a list of texts with gaps, such as several columns."""
    if isinstance(cell, str):
        if cell.isascii():
            return cell.encode().translate(_ASCII).decode().split()
        return (label(cell) or "").translate(_SPACING).split()
    parts = map(plain_cell, cell) if isinstance(cell, LISTS) else [cell]
    return " ".join(label(part) or "" for part in parts if part is not None).translate(_SPACING).split()
