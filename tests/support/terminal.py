"""A terminal runs the installed command in a pseudo-terminal and reads its screen."""

import os
import re

import pexpect
import pyte

from tests.support.paths import COMMAND


class Terminal:
    """`screen` is what a user would see, and `raw` is all that the command has written."""

    def __init__(self, *arguments, command=COMMAND, **environment):
        self.screen = pyte.Screen(80, 24)
        self.raw = ""
        self.stream = pyte.Stream(self.screen)
        env = os.environ | {"TERM": "xterm-256color"} | environment
        self.child = pexpect.spawn(
            command, list(arguments), dimensions=(24, 80), env=env, encoding="utf-8"
        )

    def shows(self, pattern):
        """Read until a regular expression is on the screen."""
        while not re.search(pattern, "\n".join(self.screen.display)):
            text = self.child.read_nonblocking(size=65536, timeout=120)
            self.raw += text
            self.stream.feed(text)

    def finish(self):
        """Wait for the command to end, and return its status."""
        self.child.expect(pexpect.EOF, timeout=60)
        self.raw += self.child.before
        self.child.close()
        return self.child.exitstatus
