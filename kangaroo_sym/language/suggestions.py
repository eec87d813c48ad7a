"""What a user may have meant by an unknown name."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a wrong one, or else lists them."""
    folded = {choice.casefold(): choice for choice in known}
    close = difflib.get_close_matches(name.casefold()[:100], list(folded)[:2000], n=1)
    if close:
        return f"Did you mean {folded[close[0]]!r}?"
    return "Choose from: " + ", ".join(list(folded.values())[:12]) + (", ..." if len(folded) > 12 else ".")
