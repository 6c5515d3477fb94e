"""The page on a fit with `--seconds 0` does not describe a search that never took place."""

from pathlib import Path

from tests.support.models import SATURATION, X, saturation


def report_on(mwm, *options):
    lines = [f"{x},{y:.2f}" for x, y in zip(X, saturation(X), strict=True)]
    Path("rates.csv").write_text("\n".join(["x,y", *lines]))
    mwm("run", "--data=rates.csv", "--target=y", "--model", SATURATION, "--out=a.mwm", *options)
    mwm("report", "a.mwm", "--figures", "figures")
    return Path("a.html").read_text("utf-8")


def test_without_a_search_the_page_says_so_and_has_no_history(mwm):
    page = report_on(mwm, "--seconds=0")
    assert "No formulas were searched for." in page
    assert "0 evaluations" not in page
    assert Path("figures/fit.svg").exists()
    assert not Path("figures/fitness.svg").exists()


def test_after_a_search_the_page_has_its_history(mwm):
    page = report_on(mwm, "--generations=2")
    assert "No formulas were searched for." not in page
    assert Path("figures/fitness.svg").exists()
