"""A profile: the rules and speeds of one way of travelling. profiles/ has the built-in ones."""

import dataclasses
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import xxhash

from router.core.errors import InputError
from router.core.units import MS_PER_CM_AT_1_KMH

HEAVY_GOODS_T = 3.5
WALKING_KMH = 4.8
DRIVING = "driving"
CYCLING = "cycling"
WALKING = "walking"
# The metrics whose costs are milliseconds. "time" adds the profile's dislikes, and "duration" does not.
TIME_METRICS = ("time", "duration")


# The fields that hold rules about tags.
RULE_FIELDS = ("closed_by", "vouched_by", "relieved_by", "reluctance", "speed_caps_kmh")
_RULE = re.compile(r"\s*([^\s<>=!]+)\s*(<=|>=|!=|<|>|=)\s*([^\s<>=][^<>=]*?)\s*")
_BOUND = re.compile(r"-?[0-9]+(?:\.[0-9]+)?\s*(?:km/h|mph|m|cm|mm|ft|t|kg|lbs|%|°)?")


class Rule(NamedTuple):
    """A test of one tag, such as "highway=steps", "ford=*", "lit!=yes" or "maxspeed>30"."""

    key: str
    sign: str
    value: str


def read_rule(text: str) -> Rule | None:
    """Return the parts of a rule, or None if the text is no rule."""
    if not (match := _RULE.fullmatch(text)):
        return None
    rule = Rule(*match.groups())
    return rule if rule.sign in ("=", "!=") or _BOUND.fullmatch(rule.value) else None


def by_profile(name: str) -> str:
    """Return how a profile travels, as a sentence says it: "by cargo bike", or "on foot"."""
    return {"foot": "on foot", "ebike": "by e-bike"}.get(name, f"by {name.replace('_', ' ')}")


def _is_number(value: object) -> bool:
    return isinstance(value, Real)


@dataclass(frozen=True)
class Delays:
    """Seconds lost, on average in light traffic."""

    signal_s: float = 0  # once for each junction with signals
    crossing_signal_s: float = 0  # a signalled crossing, crossing=traffic_signals
    stop_s: float = 0
    give_way_s: float = 0  # at a sign, a more important road or a roundabout
    crossroads_s: float = 0  # passing a road of equal rank
    side_street_s: float = 0  # passing a lesser street
    right_angle_s: float = 0  # braking for a turn and speeding up; grows with the angle squared
    oncoming_s: float = 0  # turning across oncoming traffic
    u_turn_s: float = 0
    gate_s: float = 0
    boarding_s: float = 300  # getting on and off a ferry
    lift_s: float = 45  # waiting for a lift and riding it
    ford_s: float = 15


@dataclass(frozen=True)
class Profile:
    """A way of travelling. Road classes are `highway` values. docs/profiles.md describes every field."""

    name: str
    # the OSM access keys that apply, most specific first; `access` itself applies last
    modes: tuple[str, ...]
    speeds_kmh: Mapping[str, float]  # the classes open by default, and the speed where no limit is tagged
    speeds_if_allowed_kmh: Mapping[str, float]  # classes open only where a tag for one of `modes` says so
    # by class: the highest speed, however high the limit
    top_speeds_kmh: Mapping[str, float] = field(default_factory=dict)
    # by class, or "*" for all others: the share of the speed limit that traffic reaches
    share_of_limit: Mapping[str, float] = field(default_factory=dict)
    speed_caps_kmh: Mapping[str, float] = field(default_factory=dict)  # by tag
    max_speed_kmh: float = math.inf
    town_limit_kmh: float = math.inf  # the limit in built-up areas where none is tagged
    cornering_m_s2: float = math.inf  # the most sideways acceleration in a bend
    closed_by: tuple[str, ...] = ()  # tags that close a way or a node, whatever its access tags say
    reluctance: Mapping[str, float] = field(default_factory=dict)  # by tag: multiplies cost, never time
    relieved_by: tuple[str, ...] = ()  # tags that halve a way's reluctance, such as a cycle lane
    # whether each kind can be passed; "*" for the others
    barriers: Mapping[str, bool] = field(default_factory=dict)
    pushed_as: "Profile | None" = None  # the profile that applies where the rider gets off and pushes
    height_m: float = 0
    width_m: float = 0
    length_m: float = 0
    weight_t: float = 0
    delays: Delays = Delays()
    u_turn_detour_m: float = 0  # how far it is worth going to avoid turning round in the street
    keeps_left: bool | None = None  # With None, it is worked out from the map's roundabouts and position.
    axle_load_t: float = 0  # With 0, it is worked out from the weight.
    sharp_turn_detour_m: float = 0  # how far it is worth going to avoid a turn that doubles back
    # the hardest grade allowed, by key, such as "mtb:scale"
    max_grades: Mapping[str, float] = field(default_factory=dict)
    max_slope_percent: float = math.inf
    max_kerb_m: float = math.inf
    wading_m: float = 0.5  # the deepest ford
    vouched_by: tuple[str, ...] = ()  # tags that open a way or node despite its grade, slope or surface
    # A cyclist's power on the level, with a motor's. With None, it is what the speeds in the table take.
    power_w: float | None = None
    climbing_extra_w: float = 70  # what a cyclist adds to that on a climb
    mass_kg: float = 90  # of the bicycle, its rider and its load
    cycle_route_reluctance: float = 0.9  # multiplies a cyclist's cost on a signed cycle route

    def __post_init__(self) -> None:
        for name in ("modes", "closed_by", "relieved_by", "vouched_by"):
            tags = getattr(self, name)
            is_valid = isinstance(tags, tuple | list) and all(isinstance(tag, str) for tag in tags)
            self._require(is_valid and (bool(tags) or name != "modes"), name, "a list of strings", tags)
        for name in RULE_FIELDS:
            for rule in getattr(self, name):
                wanted = 'made of rules such as "highway=steps" or "maxspeed>30"'
                self._require(isinstance(rule, str) and read_rule(rule) is not None, name, wanted, rule)
        above_zero = {
            name: getattr(self, name)
            for name in (
                "max_speed_kmh",
                "town_limit_kmh",
                "cornering_m_s2",
                "max_slope_percent",
                "max_kerb_m",
                "mass_kg",
                "cycle_route_reluctance",
                *(() if self.power_w is None else ("power_w",)),
            )
        }
        for name, table in vars(self).items():
            if isinstance(table, Mapping) and name not in ("barriers", "max_grades"):
                above_zero |= {f"{name}[{key!r}]": value for key, value in table.items()}
        for name, value in above_zero.items():
            self._require(_is_number(value) and value > 0, name, "a number above 0", value)
        sizes = ("height_m", "width_m", "length_m", "weight_t", "axle_load_t", "wading_m", "climbing_extra_w")
        amounts = {name: getattr(self, name) for name in (*sizes, "u_turn_detour_m", "sharp_turn_detour_m")}
        amounts |= {f"max_grades[{key!r}]": grade for key, grade in self.max_grades.items()}
        for name, value in (amounts | vars(self.delays)).items():
            self._require(_is_number(value) and 0 <= value < math.inf, name, "a number, 0 or more", value)

    def _require(self, holds: bool, name: str, wanted: str, value: object) -> None:
        if not holds:
            raise InputError(f"Profile {self.name!r}: {name} must be {wanted}, not {value!r}.")

    @property
    def rules(self) -> list[str]:
        """All the rules about tags, from every field that holds them."""
        return [rule for name in RULE_FIELDS for rule in getattr(self, name)]

    @property
    def is_vehicle(self) -> bool:
        return "vehicle" in self.modes

    @property
    def mode(self) -> str:
        """How one travels, in OSRM's words."""
        return WALKING if "foot" in self.modes else CYCLING if "bicycle" in self.modes else DRIVING

    @property
    def walking_kmh(self) -> float:
        """The pace between a door and its street."""
        if self.mode != WALKING:
            return WALKING_KMH
        return min(self.speeds_kmh.get("footway", WALKING_KMH), self.max_speed_kmh)

    def cost_per_m(self, metric: str) -> float:
        """Return the cost of a metre of residential street, which converts penalties given in metres."""
        ms_per_cm = MS_PER_CM_AT_1_KMH / self.speeds_kmh.get("residential", 25)
        return 100 * (ms_per_cm if metric in TIME_METRICS else 1)

    def u_turn_penalty_m(self, metric: str) -> float:
        """Return the detour that is worth making to avoid turning round in the street."""
        return 0 if metric == "duration" else self.u_turn_detour_m

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as data that JSON can hold."""
        fields = {
            name: dict(value) if isinstance(value, Mapping) else value for name, value in vars(self).items()
        }
        fields |= {"delays": vars(self.delays), "pushed_as": self.pushed_as and self.pushed_as.as_dict()}
        return {name: value for name, value in fields.items() if value != math.inf}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> "Profile":
        """Return the profile whose `as_dict` this is."""
        given: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()
        }
        # Release 0.2.0 accepted, and saved, rules that could not be read. They had no effect.
        for name in given.keys() & RULE_FIELDS:
            rules = given[name]
            kept = tuple(filter(read_rule, rules))
            given[name] = {rule: rules[rule] for rule in kept} if isinstance(rules, Mapping) else kept
        given["delays"] = Delays(**given["delays"])
        given["pushed_as"] = given["pushed_as"] and cls.from_dict(given["pushed_as"])
        return cls(**given)

    def digest(self) -> str:
        """Return a short text that differs between any two profiles with different rules."""
        return xxhash.xxh3_64_hexdigest(repr(self).encode())

    def derive(self, name: str | None = None, **changes: Any) -> "Profile":
        """Return a copy with some fields changed. Tables and `delays` are updated, not replaced.

        A new speed for a class is also its top speed, but never opens a class that is closed by default.
        A car above 3.5 t obeys `hgv` tags.
        """
        if unknown := changes.keys() - vars(self).keys():
            raise InputError(f"A profile has no {min(unknown)!r}. It has: {', '.join(vars(self))}.")
        for key, value in changes.items():
            is_table = isinstance(getattr(self, key), Mapping | Delays)
            wanted = "a dict" if is_table else "a plain value"
            self._require(isinstance(value, Mapping | Delays) == is_table, key, wanted, value)
        known_classes = {*self.speeds_kmh, *self.speeds_if_allowed_kmh}
        if unknown := set(changes.get("speeds_kmh", ())) - known_classes:
            classes = ", ".join(sorted(known_classes))
            raise InputError(
                f"Profile {self.name!r} uses no road class {min(unknown)!r}. It uses: {classes}."
            )
        changes["top_speeds_kmh"] = {**changes.get("speeds_kmh", {}), **changes.get("top_speeds_kmh", {})}
        speeds = dict(changes.get("speeds_kmh", {}))
        if_allowed = {key: speeds.pop(key) for key in list(speeds) if key not in self.speeds_kmh}
        changes["speeds_kmh"] = speeds
        changes["speeds_if_allowed_kmh"] = {**if_allowed, **changes.get("speeds_if_allowed_kmh", {})}
        for key, value in changes.items():
            if isinstance(value, Mapping):
                old = getattr(self, key)
                if key == "delays" and (unknown := value.keys() - vars(old).keys()):
                    raise InputError(
                        f"There is no delay {min(unknown)!r}. There are: {', '.join(vars(old))}."
                    )
                changes[key] = dataclasses.replace(old, **value) if key == "delays" else {**old, **value}
        derived = dataclasses.replace(self, name=name or self.name, **changes)
        if derived.weight_t > HEAVY_GOODS_T and derived.modes[0] == "motorcar":
            return dataclasses.replace(derived, modes=("hgv", *derived.modes))
        if derived.weight_t <= HEAVY_GOODS_T < self.weight_t and "modes" not in changes:
            return dataclasses.replace(derived, modes=tuple(mode for mode in self.modes if mode != "hgv"))
        return derived
