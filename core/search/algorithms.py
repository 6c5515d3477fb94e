"""The algorithms that presets can name. A new one is a folder, and an entry in this union."""

from typing import get_args

from mwm.core.search.cartesian.settings import CartesianSettings
from mwm.core.search.fit.settings import FitSettings
from mwm.core.search.interface import ArmSettings
from mwm.core.search.linear.settings import LinearSettings

AnyArm = LinearSettings | CartesianSettings | FitSettings

ALGORITHMS: dict[str, type[ArmSettings]] = {
    kind.__struct_config__.tag: kind for kind in get_args(AnyArm)
}
