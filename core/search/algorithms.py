"""The table of the algorithms that presets can name.

An algorithm is a class of settings, which a preset fills in, and a `Search` that runs an arm with
those settings. A new algorithm is a new row of `ALGORITHMS`.

A class of settings is a `Struct` of the library msgspec, which decodes presets. Each such class is
declared with a tag, as in `tag="linear"`, and a preset chooses it with `algorithm = "linear"`.
"""

import operator
from functools import reduce
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, cast

from mwm.core.search.interface import Search
from mwm.core.search.settings import ArmSettings

# Each row names the class of settings and then the search, as "module:class" within this package.
# A search is imported only when it is first needed, since Numba is slow to load.
ALGORITHMS = (
    ("linear.settings:LinearSettings", "linear.search:LinearSearch"),
    ("cartesian.settings:CartesianSettings", "cartesian.search:CartesianSearch"),
    ("formulas.settings:FitSettings", "formulas.search:FitSearch"),
    # A logged arm was evolved by another program. Its search cannot run, and only reads genomes.
    ("settings:LoggedSettings", "logged:LoggedSearch"),
)


def _import_class(name: str) -> Any:
    return resolve_name(f"{__package__}.{name}")


_SEARCH_NAMES = {
    _import_class(settings_name): search_name for settings_name, search_name in ALGORITHMS
}

# This gives the class of settings for each tag. msgspec keeps a class's tag in `__struct_config__`.
SETTINGS: dict[str, type[ArmSettings]] = {
    settings_class.__struct_config__.tag: settings_class for settings_class in _SEARCH_NAMES
}

# AnyArm is the union of all classes of settings, from which msgspec picks one by `algorithm` when
# it decodes an arm. A type checker cannot follow a computed union, so it is shown the base class.
if TYPE_CHECKING:
    AnyArm = ArmSettings
else:
    AnyArm = reduce(operator.or_, SETTINGS.values())


def search_of(settings: ArmSettings) -> type[Search[Any]]:
    """Return the class that runs an arm with these settings, and import it if need be."""
    search_name = _SEARCH_NAMES[type(settings)]
    return cast(type[Search[Any]], _import_class(search_name))
