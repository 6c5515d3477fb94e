"""A headless run prints plain lines to a pipe."""

import os
import subprocess

from tests.support.paths import COMMAND
from tests.support.presets import LINEAR


def test_a_pipe_in_an_ascii_locale_gets_plain_lines():
    plain = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii", "NO_COLOR": "1"}
    for arguments, status in (
        (["presets"], 0),
        (["--help"], 0),
        (["run", *LINEAR, "--set=soft.name=γ"], 0),
        (LINEAR, 2),
    ):
        done = subprocess.run([COMMAND, *arguments], env=plain, capture_output=True)
        output = done.stdout + done.stderr
        assert done.returncode == status and output.decode() and not set(output) & set(b"\x1b\r")
