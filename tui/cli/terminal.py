"""Write to the two streams of the command line.

Standard output gets only a command's result, so that it can be piped. Progress and remarks go to
standard error.
"""

import json
from contextlib import suppress
from typing import Any

import click
import msgspec


def say(*lines: str) -> None:
    """Print remarks on standard error."""
    with suppress(OSError):  # The terminal may be gone, and the record must still be saved.
        for line in lines:
            click.echo(line, err=True)


def print_json(result: dict[str, Any]) -> None:
    """Print a result as one line of JSON on standard output."""
    # msgspec writes an infinite error as null, and the standard library then writes plain ASCII.
    click.echo(json.dumps(json.loads(msgspec.json.encode(result))))
