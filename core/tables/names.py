"""Column headings as variable names that are plain and distinct in Python, C and LaTeX."""

import keyword
import re
import unicodedata
from collections.abc import Sequence

from mwm.core.machine.operators import OPCODES

_C_WORDS = """auto bool case char const default do double enum extern false float goto inline int
long register restrict short signed sizeof static struct switch true typedef union unsigned void
volatile asm typeof fabs linux unix errno NAN INFINITY NULL HUGE HUGE_VAL M_E M_PI M_LN2 M_SQRT2"""
# A record that has one of these as a name is refused, so the set cannot grow.
_KEYWORDS = {*keyword.kwlist, *_C_WORDS.split(), "np", "pi", "predict"}
_RESERVED = {*_KEYWORDS, *OPCODES, "soft_assign"}


def is_plain(name: str) -> bool:
    """Whether it is only a name in Python and in C."""
    return bool(re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)) and name not in _KEYWORDS


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _letter(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    if greek := re.fullmatch(r"GREEK (\w+) LETTER (\w+)", unicodedata.name(character, "")):
        name = greek[2].lower().replace("lamda", "lambda")
        return name.title() if greek[1] == "CAPITAL" else name
    return "" if unicodedata.combining(character) else "_"


def variable_names(headings: Sequence[str]) -> tuple[str, ...]:
    # A heading that is already a fine name keeps it, whatever its position.
    taken = {h for h in headings if is_plain(h)} - _RESERVED
    unclaimed, names = set(taken), []
    for heading in headings:
        if heading in unclaimed:
            unclaimed.remove(heading)
            names.append(heading)
            continue
        plain = "".join(map(_letter, unicodedata.normalize("NFKD", heading[:60])))
        stem = re.sub("_+", "_", plain).strip("_") or "x"
        stem = f"x{stem}" if stem[0].isdigit() else stem
        name, number = f"{stem}_" if stem in _RESERVED else stem, 1
        while name in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name)
        names.append(name)
    return tuple(names)


def is_named(heading: str, formulas: Sequence[str]) -> bool:
    """Whether a formula has a column in it, by its heading or as a variable."""
    spellings = {heading, *variable_names([heading])} if formulas else ()
    return any(as_word(each).search(text) for each in spellings for text in formulas)


def as_word(text: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.]){re.escape(text)}(?![\w.])")
