"""The threads that work out what the screen shows, so that keys never wait for them.

A feed (`feed.py`) makes frames (`frame.py`) from a running experiment (`live.py`) or from records
(`recorded.py`). A second thread (`rerun_worker.py`) serves the panes that look inside a run.
"""
