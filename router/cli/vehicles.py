"""A vehicle's size, as the command line gives it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from router.core.errors import InputError

if TYPE_CHECKING:
    from router.graph.profile import Profile

# By option: the field that it sets, and the most that is believed. More is likelier to be in another unit.
SIZES = {
    "height": ("height_m", 8),
    "width": ("width_m", 8),
    "length": ("length_m", 80),
    "weight": ("weight_t", 300),
    "axle-load": ("axle_load_t", 40),
}


def sized_profile(name: str | None, given: Mapping[str, Any]) -> "str | Profile | None":
    """Return the named profile, or the car, with the sizes given by field. With no sizes, return the name."""
    if all(given[field] is None for field, _ in SIZES.values()):
        return name
    from router.profiles import values
    from router.profiles.built_in import find_profile

    changes = {}
    for option, (field, most) in SIZES.items():
        if (text := given[field]) is not None:
            is_weight = field.endswith("_t")
            size = values.weight_t(text) if is_weight else values.length_m(text)
            if size is None or size > most:
                wanted = f"tonnes up to {most}, such as 7.5 or 7500kg"
                wanted = wanted if is_weight else f"metres up to {most}, such as 3.8, 380cm or 12ft6in"
                raise InputError(f"Cannot use --{option} {text!r:.40}. Give {wanted}.")
            changes[field] = size
    return find_profile(name or "car").derive(None, **changes)
