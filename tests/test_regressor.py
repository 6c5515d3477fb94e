"""The regressor behaves as a scikit-learn estimator."""

import numpy as np
from sklearn.utils.estimator_checks import parametrize_with_checks

from mwm.core.regressor import FormulaRegressor


@parametrize_with_checks([FormulaRegressor(generations=2)])
def test_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_the_regressor_takes_weights_and_negative_jobs(random):
    x = random.uniform(1, 2, (40, 1))
    wild = np.arange(40) < 9
    regressor = FormulaRegressor(generations=20, n_jobs=-2, random_state=0)
    assert regressor.fit(x, 3 * x[:, 0] + 50 * wild, sample_weight=~wild).formula_ == "3*x1"
