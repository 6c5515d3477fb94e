"""These modules make the HTML report, and the charts and tables in it. report.py assembles it."""
