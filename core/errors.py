"""The one kind of error that users are meant to see, and the messages that recur in it."""

import difflib
from collections.abc import Iterable

# A message quotes no more of the user's word than this, however long it is.
LONGEST_WORD = 200
# A valid word is suggested if its similarity, from 0 to 1, is at least this.
LEAST_SIMILARITY = 0.5
# The valid words are listed unless there are more than this. A suggestion makes a list less useful.
MOST_CHOICES = 60
MOST_CHOICES_AFTER_SUGGESTION = 12


class UserError(ValueError):
    """The user's input is wrong. The message names the cause, and is shown without a traceback."""


def unknown(kind: str, word: str, valid: Iterable[str]) -> UserError:
    """Return the error for a word that is not among the valid ones, with the nearest spelling.

    `kind` says what the word should have named, such as "arm".
    """
    spellings = {name.lower(): name for name in valid}
    message = f"Unknown {kind} '{word[:LONGEST_WORD]}'."
    most_choices = MOST_CHOICES
    matches = difflib.get_close_matches(
        word.lower()[:LONGEST_WORD], spellings, n=1, cutoff=LEAST_SIMILARITY
    )
    if matches:
        (nearest,) = matches
        message += f" Did you mean '{spellings[nearest]}'?"
        most_choices = MOST_CHOICES_AFTER_SUGGESTION
    if 0 < len(spellings) <= most_choices:
        message += f" Choose from: {', '.join(spellings.values())}."
    return UserError(message)


def missing_extra(extra: str, purpose: str) -> UserError:
    """Return the error for an optional group of dependencies that is not installed."""
    return UserError(
        f"{purpose} needs the '{extra}' extra. "
        f'In a clone of mwm-tui, run: pip install ".[{extra}]"'
    )
