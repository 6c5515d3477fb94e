"""These paths lead to the project, its installed command and the tests' sample files."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
COMMAND = str(Path(sys.executable).parent / "mwm-tui")
SAMPLE_TABLES = ROOT / "tests" / "tables" / "samples"
SCREENS = ROOT / "tests" / "tui" / "screens"
# These records stand for what users have stored, so they must never be made again.
RELEASED_RECORDS = ROOT / "tests" / "record" / "released"
