"""The monitor survives keys as fast and as aimless as people's. KEYS=50000 runs longer."""

import os

import numpy as np
import pytest
from textual import events

from mwm.core import api
from tests.support.monitor import monitor

KEYS = [
    *"n<>c+-=gu()sftaA[],.zZ0123456789vyxmdlbe?p",
    *("space", "left", "right", "up", "down", "home", "end", "tab", "pageup", "backspace"),
    *["enter", "escape"] * 5,
    "r",
]
PASTES = [
    "0.4",
    "x^2 + 1",
    "R2 := X\nR1 := R1 * R2",
    "~nobody.csv",
    "a" * 300 + ".py",
    "[b]",
    "\0",
    "1e999",
]
SIZES = [(80, 24), (140, 45), (30, 10), (8, 3), (200, 12)]


@pytest.mark.timeout(0 if "KEYS" in os.environ else 300)
@pytest.mark.parametrize("preset", ["degree13", "clegg-sextic", "keijzer-4"])
async def test_random_keys(preset, monkeypatch):
    random = np.random.default_rng([int(os.environ.get("KEY_SEED", 0)), *preset.encode()])
    small = {"runs": 2, "generations": 30, "population": 4, "pace": 20}

    def launch_small(launcher, *_preset, **_table):
        return launcher.new_experiment(preset, lambda: api.Setup.prepare(api.load(preset, small)))

    # Other presets would be picked at their full size.
    monkeypatch.setattr("mwm.tui.launch.Launcher.preset", launch_small)
    keys_left = int(os.environ.get("KEYS", 500))
    async with monitor(launch=launch_small) as screen:
        app = screen.app
        while keys_left > 0:
            count = int(random.integers(1, 9))
            keys_left -= count
            screen.send(*random.choice(KEYS, count).tolist())
            chance = random.random()
            if chance < 0.1:
                app.post_message(events.Paste(str(random.choice(PASTES))))
            elif chance < 0.13:
                await screen.pilot.resize_terminal(*SIZES[random.integers(len(SIZES))])
            await screen.pilot.pause(0.002)
            assert app.is_running and not app.experiments.failure and not app._exception
        await screen.pilot.resize_terminal(80, 24)
        await screen.press("escape", "escape", "escape")
        await screen.shows(r"gen \d+")
