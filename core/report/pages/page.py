"""A page is a report's content: a list of sections with text, tables, code and charts.

It is rendered through the template page.html as one HTML file that needs no other. Its charts and
tables can also be saved as separate files, for a paper.
"""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import resources

import jinja2

from mwm.core.report.pages.chart import Chart


@dataclass
class Section:
    """A heading and what stands under it. The page shows text, table, code and charts in turn."""

    title: str
    text: list[str] = field(default_factory=list)  # paragraphs
    table: list[list[str]] = field(default_factory=list)  # the first row is the header
    charts: list[Chart] = field(default_factory=list)
    code: dict[str, str] = field(default_factory=dict)  # by caption; long ones start folded
    files: dict[str, str] = field(default_factory=dict)  # by name; they are saved, and not shown


@dataclass
class Page:
    title: str
    lead: str  # the paragraph under the title
    sections: list[Section]

    @property
    def charts(self) -> list[Chart]:
        return [chart for section in self.sections for chart in section.charts]

    def html(self, whole: bool = True) -> str:
        """Render a `whole` document, or else only the sections, which is what a notebook takes."""
        source = (resources.files(__package__) / "page.html").read_text("utf-8")
        template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
        return template.render(page=self, embedded=_as_data_url, whole=whole)

    def files(self, kind: str) -> dict[str, Callable[[], bytes]]:
        """Return by name the files for a paper: the charts, the tables and the captions.

        The charts are pictures of a `kind` such as "pdf". Each file is a function that makes its
        content, so that the names can be checked before anything is drawn.
        """
        files: dict[str, Callable[[], bytes]] = {}
        for chart in self.charts:
            files[f"{chart.name}.{kind}"] = partial(chart.render, kind)
        for section in self.sections:
            for name, text in section.files.items():
                files[name] = text.encode
        captions = "".join(f"{chart.name}: {chart.caption}\n" for chart in self.charts)
        files["captions.txt"] = captions.encode
        return files


def _as_data_url(chart: Chart) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(chart.render("svg")).decode()
