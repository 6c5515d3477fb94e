"""Fit the parameters of a given form to a problem, and say how sure they are.

`fit.fit(form, problem)` is the way in, and gives a `FitResult`. The formula search, `--model` and
the monitor's `t` key all call it. Nothing here knows of any search.
"""
