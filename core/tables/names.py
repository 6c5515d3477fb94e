"""This module turns column headings into the names of variables.

A heading may be any text. A name must be plain, which means that Python, C and LaTeX all take it
as a variable, and it must differ from the other names. So `flow rate` becomes `flow_rate`.
"""

import keyword
import re
import unicodedata
from collections.abc import Sequence

from mwm.core.machine.operators import OPCODES

_C_WORDS = """auto bool case char const default do double enum extern false float goto inline int
long register restrict short signed sizeof static struct switch true typedef union unsigned void
volatile asm typeof fabs linux unix errno NAN INFINITY NULL HUGE HUGE_VAL M_E M_PI M_LN2 M_SQRT2"""
# A record with one of these as a variable is refused, so adding one could lock out old records.
_KEYWORDS = {*keyword.kwlist, *_C_WORDS.split(), "np", "pi", "predict"}
# A new name also avoids the functions that formulas and exported code call.
_RESERVED = {*_KEYWORDS, *OPCODES, "soft_assign"}
# A name is made from at most this many characters of a heading.
_LONGEST_STEM = 60
_GREEK_LETTER = re.compile(r"GREEK (?P<case>\w+) LETTER (?P<letter>\w+)")


def is_plain(name: str) -> bool:
    """Tell whether Python and C both take a name as that of a variable."""
    return bool(re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)) and name not in _KEYWORDS


def printable(text: str) -> str:
    """Write each character that cannot be printed as its escape sequence."""
    return "".join(char if char.isprintable() else repr(char).strip("'") for char in text)


def _in_ascii(character: str) -> str:
    """Spell out a Greek letter, drop an accent, and turn any other sign into an underscore."""
    if character.isascii() and character.isalnum():
        return character
    if greek := _GREEK_LETTER.fullmatch(unicodedata.name(character, "")):
        letter = greek["letter"].lower().replace("lamda", "lambda")  # as Unicode spells it
        return letter.title() if greek["case"] == "CAPITAL" else letter
    return "" if unicodedata.combining(character) else "_"


def _stem(heading: str) -> str:
    """Return a heading in letters, digits and underscores, with a letter first."""
    decomposed = unicodedata.normalize("NFKD", heading[:_LONGEST_STEM])
    spelled = "".join(map(_in_ascii, decomposed))
    stem = re.sub("_+", "_", spelled).strip("_") or "x"
    return f"x{stem}" if stem[0].isdigit() else stem


def _unused_name(stem: str, taken: set[str]) -> str:
    name = f"{stem}_" if stem in _RESERVED else stem
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name


def variable_names(headings: Sequence[str]) -> tuple[str, ...]:
    """Return a plain name for each heading. No two of the names are the same."""
    # A heading that is already a fine name keeps it, whatever its position.
    unclaimed = {heading for heading in headings if is_plain(heading)} - _RESERVED
    taken = set(unclaimed)
    names = []
    for heading in headings:
        if heading in unclaimed:
            unclaimed.remove(heading)
            name = heading
        else:
            name = _unused_name(_stem(heading), taken)
            taken.add(name)
        names.append(name)
    return tuple(names)


def as_word(text: str) -> re.Pattern[str]:
    """Return a pattern that finds a text where it is not part of a longer name or number."""
    return re.compile(rf"(?<![\w.]){re.escape(text)}(?![\w.])")


def is_mentioned(heading: str, formulas: Sequence[str]) -> bool:
    """Tell whether any of the formulas uses a column, by its heading or by its variable's name."""
    if not formulas:
        return False
    spellings = {heading, *variable_names([heading])}
    return any(as_word(spelling).search(formula) for spelling in spellings for formula in formulas)
