"""`outputs` returns all that a user can get out of a record, as plain values.

In tests/record/released/, `NAME.json` holds these values for `NAME.mwm`, as the release that wrote
the record gave them.
"""

import html
import re
import tempfile
from pathlib import Path

import numpy as np

from mwm.core import api


def _exported(result, extension, **choice):
    with tempfile.TemporaryDirectory() as folder:
        result.export(path := Path(folder, f"out{extension}"), **choice)
        return path.read_text("utf-8")


def _report_text(page):
    """Each paragraph, table row and listing. Pictures differ with Matplotlib's version."""
    parts = re.findall(r"<(p|tr|pre|summary)\b[^>]*>(.*?)</\1>", page, re.DOTALL)
    texts = [
        html.unescape(re.sub("<[^>]*>", "", text.replace("</td>", " | "))) for _, text in parts
    ]
    return [text for text in texts if not text.startswith("{")]  # settings gain new defaults


def _program(result, **choice):
    model = result.best(**choice)
    points = np.linspace(0.5, 3, 5 * len(model.variables)).reshape(5, -1)
    return {
        "listing": model.program.listing,
        "code": _exported(result, ".py", **choice).partition("def predict")[2],
        "predictions": model.predict(points).tolist(),
    }


def outputs(path):
    result = api.Result(path)
    programs = {arm["name"]: _program(result, arm=arm["name"]) for arm in result.summary["arms"]}
    for entry in result.summary.get("front", []):
        programs[f"size {entry['operations']}"] = _program(result, size=entry["operations"])
    return {
        "log": _exported(result, ".csv").splitlines(),
        "report": _report_text(_exported(result, ".html")),
        "programs": programs,
    }
