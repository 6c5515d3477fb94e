"""The algorithms that presets can name. A new one is a row of `ALGORITHMS`."""

import operator
from functools import reduce
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, cast

from mwm.core.search.interface import Search
from mwm.core.search.settings import ArmSettings

# Each one's settings and its search. The search is imported when it is first needed, since Numba
# is slow to load.
ALGORITHMS = (
    ("linear.settings:LinearSettings", "linear.search:LinearSearch"),
    ("cartesian.settings:CartesianSettings", "cartesian.search:CartesianSearch"),
    ("formulas.settings:FitSettings", "formulas.search:FitSearch"),
    ("settings:LoggedSettings", "logged:LoggedSearch"),
)

_SEARCHES = {resolve_name(f"{__package__}.{kind}"): search for kind, search in ALGORITHMS}
SETTINGS: dict[str, type[ArmSettings]] = {kind.__struct_config__.tag: kind for kind in _SEARCHES}

if TYPE_CHECKING:
    AnyArm = ArmSettings
else:
    AnyArm = reduce(operator.or_, _SEARCHES)


def search_of(settings: ArmSettings) -> type[Search[Any]]:
    return cast(type[Search[Any]], resolve_name(f"{__package__}.{_SEARCHES[type(settings)]}"))
