"""Gather all that was ever done to one arm, so that it can be worked out without the other arms.

That is the arm's script. It holds the user's commands and the preset's scheduled changes. A fork
inherits the script of its source, so every script starts from an arm of the preset. With the seed,
a script gives any run of its arm again, which is why populations need not be stored.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import structs

from mwm.core.experiment.commands import Change, Event, Extend, Fork, Seed
from mwm.core.experiment.experiment import Batch, Experiment
from mwm.core.experiment.setup import Setup

# A scheduled change that names no arm gets this in place of a name.
_EVERY_ARM = ""


class Script(NamedTuple):
    """A script says which arm of the preset an arm descends from, and what was done to it."""

    root: int  # the index of that arm in the settings
    events: list[Event]

    def start(self, setup: Setup, name: str, runs: range, threads: int = 1) -> Experiment:
        """Return an experiment with some runs of the arm, before their first generation.

        The caller applies `events`. They include the schedule, so the experiment gets none.
        """
        arms = list(setup.settings.arms)
        arms[self.root] = structs.replace(arms[self.root], name=name)
        settings = structs.replace(setup.settings, arms=tuple(arms), schedule=())
        return Experiment(replace(setup, settings=settings), threads, Batch(self.root, runs))


def script_of(setup: Setup, commands: Iterable[Event], name: str) -> Script:
    """Return the script of the named arm, given the commands of its whole experiment."""
    scripts = {arm.name: Script(index, []) for index, arm in enumerate(setup.settings.arms)}
    for event in _with_schedule(setup, commands):
        command = event.command
        if isinstance(command, Fork):
            scripts[command.name] = _script_of_fork(scripts[command.arm], command, event.generation)
        elif isinstance(command, Change | Seed) and command.arm != _EVERY_ARM:
            scripts[command.arm].events.append(event)
        elif isinstance(command, Change | Seed | Extend):  # It names no arm, so it is for all.
            for script in scripts.values():
                script.events.append(event)
    script = scripts[name]
    return Script(script.root, [_addressed_to(name, event) for event in script.events])


def _with_schedule(setup: Setup, commands: Iterable[Event]) -> list[Event]:
    """Return the user's commands and the scheduled changes, in the order in which they apply."""
    from_user = [event for event in commands if not event.scheduled]
    scheduled = [
        Event(entry.generation, Change(entry.arm or _EVERY_ARM, entry.set), scheduled=True)
        for entry in setup.settings.schedule
    ]
    return sorted(from_user + scheduled, key=lambda event: event.generation)


def _script_of_fork(source: Script, fork: Fork, generation: int) -> Script:
    """Return the script of a fork that the user asked for after `generation`.

    If its source was steered after the point where it branches off, the fork gets those changes
    too. The settings that the user chose for the fork stay as they were chosen.
    """
    fork_changes = Change(fork.name, fork.changes)
    if not fork.at:  # It branches off now, and not in the past.
        return Script(source.root, [*source.events, Event(generation, fork_changes)])
    before = [event for event in source.events if event.generation < fork.at]
    after = [_without_keys(event, fork.changes) for event in source.events[len(before) :]]
    return Script(source.root, [*before, Event(fork.at, fork_changes), *after])


def _without_keys(event: Event, keys: Mapping[str, Any]) -> Event:
    """Return the event without its changes to these settings."""
    if not isinstance(event.command, Change):
        return event
    changes = {key: value for key, value in event.command.changes.items() if key not in keys}
    return event._replace(command=Change(event.command.arm, changes))


def _addressed_to(name: str, event: Event) -> Event:
    """Return the event with the named arm as its subject, in place of an ancestor or of all."""
    if isinstance(event.command, Extend):
        return event
    return event._replace(command=structs.replace(event.command, arm=name))
