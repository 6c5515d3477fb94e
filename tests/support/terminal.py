"""A terminal runs the installed command in a pseudo-terminal and reads its screen."""

import os
import re

import pexpect
import pyte

from tests.support.paths import COMMAND


class Terminal:
    def __init__(self, *arguments, command=COMMAND, **environment):
        self.screen, self.raw = pyte.Screen(80, 24), ""
        self.stream = pyte.Stream(self.screen)
        env = os.environ | {"TERM": "xterm-256color"} | environment
        self.child = pexpect.spawn(
            command, list(arguments), dimensions=(24, 80), env=env, encoding="utf-8"
        )

    def shows(self, pattern):
        while not re.search(pattern, "\n".join(self.screen.display)):
            self.raw += (text := self.child.read_nonblocking(65536, 120))
            self.stream.feed(text)

    def finish(self):
        self.child.expect(pexpect.EOF, 60)
        self.raw += self.child.before
        self.child.close()
        return self.child.exitstatus
