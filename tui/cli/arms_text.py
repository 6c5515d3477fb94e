"""Write the table that compares an experiment's arms, as lines for the terminal.

Each arm is given as its entry under `arms` in the JSON summary, which docs/records.md describes.
An arm is *steered* if the user changed it while it ran. A *spike* is a place between the training
points where a program's value shoots far off.
"""

from typing import Any

from mwm.core.fitting.constants import aligned

MOST_ARMS_SHOWN = 40
# The user is warned if one arm's runs have had more evaluations than another's by this factor.
UNEQUAL_SPENDING = 1.05


def arms_table(arms: list[dict[str, Any]]) -> list[str]:
    """Return a row for each arm, followed by any warnings."""
    shown = arms[:MOST_ARMS_SHOWN]
    with_tests = any(arm["median_test"] is not None for arm in arms)
    headings = ["arm", "gamma", "solved", "median best", "best ever"]
    if with_tests:
        headings += ["test: solved", "median"]
    lines = aligned([headings, *(_row(arm, with_tests) for arm in shown)])
    if len(arms) > len(shown):
        lines.append(f"... and {len(arms) - len(shown)} more, which `mwm-tui report` lists.")
    lines += _unequal_spending_warning(arms)
    for arm in shown:
        for warning in arm["best"]["warnings"]:
            lines.append(f"The best program of {arm['name']} has a spike. {warning}")
    return lines


def _row(arm: dict[str, Any], with_tests: bool) -> list[str]:
    cells = [
        f"{arm['name']} (steered)" if arm["steered"] else arm["name"],
        f"{arm['gamma']:.3g}",
        f"{arm['solved']}/{arm['runs']}",
        f"{arm['median_best']:.4g}",
        f"{arm['best']['error']:.4g}",
    ]
    if arm["median_test"] is not None:
        cells += [f"{arm['solved_on_test']}/{arm['runs']}", f"{arm['median_test']:.4g}"]
    elif with_tests:
        cells += ["", ""]
    return cells


def _unequal_spending_warning(arms: list[dict[str, Any]]) -> list[str]:
    """Warn if the arms have had unequal evaluations. A solved arm may stop early, so is ignored."""
    spent = [arm["evaluations"] for arm in arms if arm["solved"] < arm["runs"]]
    if not spent or max(spent) <= UNEQUAL_SPENDING * min(spent):
        return []
    return [
        f"Runs have had from {min(spent):,} to {max(spent):,} evaluations. `mwm-tui report` "
        "compares arms at equal ones."
    ]
