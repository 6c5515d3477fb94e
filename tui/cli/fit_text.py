"""Write the summary of a fit as lines for the terminal.

`result` is the JSON summary of a record, whose keys docs/records.md describes.
"""

from typing import Any

from mwm.core.fitting.constants import ASSUMPTION, Constant, aligned, short_tables
from mwm.core.noise.losses import LOSS_CODES, LOSSES
from mwm.tui.text import operations, r_squared

MOST_TABLE_ROWS = 40
WIDEST_FORMULA = 75


def front_table(result: dict[str, Any]) -> list[str]:
    """Return a row for each formula of the front, with a star on the recommended one."""
    lines = ["", "  operations  error      formula"]
    for each in result["front"]:
        mark = "*" if all(each[key] == result[key] for key in ("formula", "model")) else " "
        text = each["readable"].rpartition(" = ")[2]
        text = f"model {each['model']}: {text}" if each["model"] else text
        text = text if len(text) <= WIDEST_FORMULA else text[: WIDEST_FORMULA - 3] + "..."
        lines.append(f"{mark} {each['operations']:>10}  {each['training_error']:<10.4g} {text}")
    return [*lines, ""] if result["front"] else []


def _fit_lines(fit: dict[str, Any], by: str) -> list[str]:
    """Return one formula with its error, the remarks on it and its constants."""
    r2, held_out = fit["r2"], fit["held_out_error"]
    loss = LOSSES[LOSS_CODES[fit["loss"]]].title
    lines = [
        fit["readable"],
        f"{operations(fit['operations'])}; {loss} {fit['error']:.4g}"
        + (f" ({held_out:.4g} on rows that the search never saw)" if held_out is not None else "")
        + f"; R2 {r_squared(r2)}",
        *fit["remarks"],
    ]
    tables = short_tables([Constant(**each) for each in fit["constants"]], by)
    if tables and not (fit["model"] or fit["readable"].endswith(fit["named"])):
        lines += ["", f"  In {fit['named']}:"]
    for table in tables:
        rows = aligned(table[: MOST_TABLE_ROWS + 1])
        if more := len(table) - len(rows):
            rows.append(f"... and {more} more, which `mwm-tui report` lists.")
        lines += [""] * (not lines[-1].endswith(":")) + [f"  {row}" for row in rows]
    return lines + [""] * bool(tables)


def stated_model_lines(result: dict[str, Any]) -> list[str]:
    """Return each model that the user stated, with its constants."""
    lines = []
    models = result["models"]
    for model in models:
        lines.append(f"Your model {model['model']}:" if len(models) > 1 else "Your model:")
        lines += _fit_lines(model, result["by"])
    return lines


def summary_lines(result: dict[str, Any]) -> list[str]:
    """Return the stated models, the verdict on them, the recommended formula and its rivals."""
    models = result["models"]
    lines = [*stated_model_lines(result), *result["verdict"]]
    if not result["model"]:
        lines += [""] * bool(models) + _fit_lines(result, result["by"])
    lines += [ASSUMPTION] * any(each["constants"] for each in (result, *models))
    if result["rivals"]:
        lines += ["The rows cannot tell it from:"]
        lines += [f"  {each['readable']}" for each in result["rivals"]]
    return lines
