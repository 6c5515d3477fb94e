"""These helpers fit stated models to a small table of one input."""

import numpy as np

from mwm.core import api

X = np.linspace(0.2, 10, 30)
SATURATION = "Vm*x/(K + x)"


def saturation(x, top=7.0, half=2.0):
    return top * x / (half + x)


def stated(text, y, x=X, **settings):
    return api.fit({"x": x}, y, model=text, generations=1, runs=1, seed=1, **settings).models[0]


def column(model, field):
    return [getattr(each, field) for each in model.constants]


def run_fit(mwm, y, *more, x=X, generations=3):
    return mwm.fit({"x": x, "y": y}, *more, generations=generations)


def own_predictions(model):
    """Give a model's predictions for the rows of its own problem."""
    return model.program.predict(model.rows.inputs)
