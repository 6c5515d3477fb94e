"""All that was ever done to one arm, so that it can be worked out again without the others."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import structs

from mwm.core.experiment.commands import Change, Event, Extend, Fork, Seed
from mwm.core.experiment.experiment import Batch, Experiment
from mwm.core.experiment.setup import Setup


class Script(NamedTuple):
    root: int  # the arm of the settings that it descends from
    events: list[Event]

    def start(self, setup: Setup, name: str, runs: range, threads: int = 1) -> Experiment:
        """Some of the arm's runs, before their first generation. `events` has the schedule too."""
        arms = list(setup.settings.arms)
        arms[self.root] = structs.replace(arms[self.root], name=name)
        settings = structs.replace(setup.settings, arms=tuple(arms), schedule=())
        return Experiment(replace(setup, settings=settings), threads, Batch(self.root, runs))


def _except(event: Event, kept: Mapping[str, Any]) -> Event:
    if not isinstance(event.command, Change):
        return event
    changes = {key: value for key, value in event.command.changes.items() if key not in kept}
    return event._replace(command=Change("", changes))


def _forked(source: Script, fork: Fork, now: int) -> Script:
    """A fork from the past shares its source's later changes, other than of what it has changed."""
    change = Event(fork.at or now, Change("", fork.changes))
    before = [each for each in source.events if not fork.at or each.generation < fork.at]
    after = [_except(each, fork.changes) for each in source.events[len(before) :]]
    return Script(source.root, [*before, change, *after])


def script_of(setup: Setup, commands: Iterable[Event], name: str) -> Script:
    settings = setup.settings
    scripts = {arm.name: Script(index, []) for index, arm in enumerate(settings.arms)}
    planned = [Event(e.generation, Change(e.arm or "", e.set), True) for e in settings.schedule]
    given = [event for event in commands if not event.scheduled]
    for event in sorted(given + planned, key=lambda event: event.generation):
        command = event.command
        if isinstance(command, Fork):
            scripts[command.name] = _forked(scripts[command.arm], command, event.generation)
        elif isinstance(command, Change | Seed | Extend):
            owner = getattr(command, "arm", "")
            for script in [scripts[owner]] if owner else scripts.values():
                script.events.append(event)
    root, events = scripts[name]
    return Script(
        root,
        [
            each
            if isinstance(each.command, Extend)
            else each._replace(command=structs.replace(each.command, arm=name))
            for each in events
        ],
    )
