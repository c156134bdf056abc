"""The built-in profiles. They follow the OSM wiki's pages Key:access, Key:highway and Barriers."""

from router.core.errors import InputError
from router.graph.profile import Delays, Profile


def _each(value: float, names: str, key: str = "") -> dict[str, float]:
    """Give one value to each of these names. With a key, each name becomes the tag "key=name"."""
    return {f"{key}={name}" if key else name: value for name in names.split()}


def _tags(names: str, key: str) -> tuple[str, ...]:
    """Return the tag "key=name" for each of these names."""
    return tuple(f"{key}={name}" for name in names.split())


_MAIN_ROADS = "trunk trunk_link primary primary_link secondary secondary_link tertiary tertiary_link"
_STREETS = "unclassified residential road"
_NEVER_PASSED = dict.fromkeys(("wall", "fence", "hedge", "retaining_wall", "city_wall", "ditch"), False)
_WINTER_ONLY = ("ice_road=yes", "winter_road=yes", "seasonal=winter")

CAR = Profile(
    name="car",
    modes=("motorcar", "motor_vehicle", "vehicle"),
    speeds_kmh={
        "motorway": 100,
        "motorway_link": 50,
        "trunk": 80,
        "trunk_link": 45,
        "primary": 70,
        "primary_link": 35,
        "secondary": 60,
        "secondary_link": 30,
        "tertiary": 45,
        "tertiary_link": 25,
        "unclassified": 30,
        "residential": 25,
        "road": 20,
        "service": 15,
        "track": 12,
        "living_street": 10,
    },
    speeds_if_allowed_kmh={"busway": 25, **_each(8, "pedestrian footway cycleway path bridleway")},
    top_speeds_kmh={
        **_each(130, "motorway"),
        **_each(115, "trunk"),
        **_each(95, "primary"),
        **_each(80, "secondary"),
        **_each(70, "tertiary motorway_link"),
        **_each(60, "trunk_link"),
        **_each(50, "unclassified primary_link secondary_link tertiary_link road"),
        **_each(32, "residential"),
        **_each(20, "service track"),
        **_each(15, "living_street"),
    },
    share_of_limit={"motorway": 0.92, "*": 0.9},
    town_limit_kmh=50,
    cornering_m_s2=3,
    speed_caps_kmh={
        **_each(60, "compacted fine_gravel", "surface"),
        **_each(40, "paving_stones gravel unpaved pebblestone", "surface"),
        **_each(30, "sett cobblestone dirt ground", "surface"),
        **_each(20, "unhewn_cobblestone earth grass sand", "surface"),
        **_each(10, "mud", "surface"),
        "smoothness=bad": 40,
        "smoothness=very_bad": 20,
        "smoothness=horrible": 10,
        "smoothness=very_horrible": 5,
        "tracktype=grade4": 8,
        "tracktype=grade5": 5,
        "junction=roundabout": 30,
        **_each(25, "ice snow", "surface"),
    },
    closed_by=(
        "service=emergency_access",
        "area=yes",
        "smoothness=impassable",
        "impassable=yes",
        "hov=designated",
        "4wd_only=yes",
        *_WINTER_ONLY,
    ),
    reluctance={
        "highway=track": 5,
        "highway=service": 1.3,
        "highway=residential": 1.15,  # so that through traffic keeps to main roads unless it gains much
        **_each(2, "alley driveway parking_aisle drive-through", "service"),
        "oneway=alternating": 2,
        "4wd_only=recommended": 5,
    },
    barriers={
        **dict.fromkeys(("gate", "lift_gate", "swing_gate", "sliding_gate", "toll_booth"), True),
        **dict.fromkeys(("border_control", "cattle_grid", "entrance", "sally_port", "arch"), True),
        **dict.fromkeys(("height_restrictor", "bump_gate", "checkpoint", "no"), True),
        "*": False,
    },
    height_m=1.8,
    width_m=1.9,
    length_m=4.8,
    weight_t=1.8,
    delays=Delays(
        signal_s=8,
        stop_s=5,
        give_way_s=3,
        crossroads_s=1,
        side_street_s=0.3,
        right_angle_s=2.5,
        oncoming_s=2,
        u_turn_s=20,
        gate_s=20,
    ),
    u_turn_detour_m=1000,
)

FOOT = Profile(
    name="foot",
    modes=("foot",),
    speeds_kmh={
        **_each(4.8, f"{_MAIN_ROADS} {_STREETS} living_street service track"),
        **_each(4.8, "footway pedestrian path platform corridor"),
        "steps": 2.5,
        "elevator": 2.5,
    },
    speeds_if_allowed_kmh=_each(4.8, "cycleway bridleway busway motorway motorway_link"),
    speed_caps_kmh={
        **_each(3, "mud sand", "surface"),
        **_each(3.5, "mountain_hiking", "sac_scale"),
        **_each(2, "demanding_mountain_hiking", "sac_scale"),
    },
    closed_by=(
        "motorroad=yes",
        *_tags("alpine_hiking demanding_alpine_hiking difficult_alpine_hiking", "sac_scale"),
        *_WINTER_ONLY,
    ),
    reluctance={
        **_each(2, "trunk trunk_link", "highway"),
        **_each(1.2, "primary primary_link secondary secondary_link", "highway"),
        **{f"sidewalk{side}=separate": 1.5 for side in ("", ":both", ":left", ":right")},
    },
    relieved_by=_tags("both left right yes", "sidewalk"),
    barriers={**_NEVER_PASSED, "*": True},
    delays=Delays(signal_s=15, crossing_signal_s=15),
    max_grades={"via_ferrata_scale": 0},
    wading_m=0.7,
)

BIKE = Profile(
    name="bike",
    modes=("bicycle", "vehicle"),
    speeds_kmh={
        **_each(16, f"{_MAIN_ROADS} {_STREETS} cycleway"),
        **_each(14, "service path"),
        **_each(12, "living_street track"),
    },
    speeds_if_allowed_kmh={
        **_each(16, "busway motorway motorway_link"),
        **_each(13, "footway"),
        **_each(10, "pedestrian bridleway platform"),
    },
    speed_caps_kmh={
        **_each(14, "compacted fine_gravel", "surface"),
        **_each(11, "sett gravel unpaved dirt ground earth", "surface"),
        **_each(8, "cobblestone unhewn_cobblestone pebblestone grass", "surface"),
        **_each(4, "sand mud", "surface"),
        "smoothness=very_bad": 8,
        "smoothness=horrible": 5,
        "smoothness=very_horrible": 4,
        "tracktype=grade4": 8,
        "tracktype=grade5": 6,
        **_each(6, "ice snow", "surface"),
        **_each(8, "1 1+ 1-", "mtb:scale"),
    },
    closed_by=(
        "motorroad=yes",
        "smoothness=impassable",
        *_tags("mountain_hiking demanding_mountain_hiking", "sac_scale"),
        *FOOT.closed_by[1:],
    ),
    reluctance={
        **_each(3, "trunk trunk_link motorway motorway_link", "highway"),
        **_each(1.8, "primary primary_link", "highway"),
        **_each(1.5, "secondary secondary_link", "highway"),
        **_each(1.3, "tertiary tertiary_link service", "highway"),
        **_each(1.15, _STREETS, "highway"),
        "highway=steps": 3,
    },
    relieved_by=(
        "bicycle_road=yes",
        "cyclestreet=yes",
        *(
            f"cycleway{side}={kind}"
            for side in ("", ":both", ":left", ":right")
            for kind in ("lane", "track")
        ),
    ),
    barriers={
        **_NEVER_PASSED,
        **dict.fromkeys(("stile", "turnstile", "full-height_turnstile", "kissing_gate"), False),
        "*": True,
    },
    pushed_as=FOOT,
    width_m=0.6,
    delays=Delays(
        signal_s=12,
        crossing_signal_s=6,
        stop_s=4,
        give_way_s=2,
        crossroads_s=0.5,
        right_angle_s=2,
        oncoming_s=3,
        u_turn_s=6,
        gate_s=10,
    ),
    u_turn_detour_m=30,
    max_grades={"mtb:scale": 1, "mtb:scale:imba": 1, **FOOT.max_grades},
    wading_m=0.2,
)

# A pedelec, whose motor helps up to 25 km/h. The power is that of rider and motor together.
EBIKE = BIKE.derive("ebike", power_w=120, climbing_extra_w=230, mass_kg=105)

# A laden box bicycle with a motor. It cannot be carried, or lifted round a tight barrier.
CARGO_BIKE = BIKE.derive(
    "cargo_bike",
    power_w=85,
    climbing_extra_w=230,
    mass_kg=170,
    width_m=0.9,
    length_m=2.6,
    closed_by=(
        *BIKE.closed_by,
        "highway=steps",
        "cargo_bike=no",
        *_tags("horrible very_horrible", "smoothness"),
        *_tags("cycle_barrier motorcycle_barrier stile horse_stile kissing_gate step log", "barrier"),
        *_tags("turnstile full-height_turnstile", "barrier"),
    ),
    vouched_by=("cargo_bike=yes", "cargo_bike=designated"),
    reluctance={**_each(1.5, "sett cobblestone unhewn_cobblestone", "surface"), "highway=elevator": 5},
    max_grades={"mtb:scale": 0, "mtb:scale:imba": 0},
    delays={"right_angle_s": 3, "u_turn_s": 15},
    u_turn_detour_m=100,
)

LORRY = CAR.derive(
    "lorry",
    height_m=3.8,
    width_m=2.5,
    length_m=10,
    weight_t=18,
    max_speed_kmh=85,
    speeds_kmh={
        "motorway": 85,
        "trunk": 70,
        "primary": 60,
        "secondary": 52,
        "tertiary": 40,
        "unclassified": 25,
        "residential": 20,
        "service": 12,
        "track": 8,
    },
    top_speeds_kmh={
        "trunk": 80,
        "primary": 70,
        "secondary": 62,
        "tertiary": 55,
        "unclassified": 40,
        "residential": 27,
    },
    share_of_limit={"motorway": 1},
    cornering_m_s2=1.5,
    closed_by=(*CAR.closed_by, *_tags("horrible very_horrible", "smoothness")),
    reluctance={
        **_each(1.15, "tertiary tertiary_link", "highway"),
        **_each(1.5, "unclassified road", "highway"),
        **_each(2, "residential service", "highway"),
        **_each(3, "living_street", "highway"),
        **_each(4, "alley driveway parking_aisle drive-through", "service"),
        **_each(3, "discouraged unsuitable", "hgv"),
    },
    relieved_by=("hgv=designated",),
    delays={
        "signal_s": 11,
        "stop_s": 8,
        "give_way_s": 5,
        "right_angle_s": 7,
        "oncoming_s": 4,
        "u_turn_s": 90,
    },
    u_turn_detour_m=5000,
    sharp_turn_detour_m=600,
    wading_m=0.7,
)

WHEELCHAIR = FOOT.derive(
    "wheelchair",
    # `max_speed_kmh` caps every way. These two also set the pace to a door, and the size of penalties.
    speeds_kmh=dict.fromkeys(("footway", "residential"), 4),
    max_speed_kmh=4,
    speed_caps_kmh={
        **_each(3, "sett compacted fine_gravel", "surface"),
        **_each(2, "cobblestone", "surface"),
        "smoothness=bad": 2.5,
    },
    closed_by=(
        *FOOT.closed_by,
        "highway=steps",
        "wheelchair=no",
        *_tags("yes stepping_stones", "ford"),
        *_tags("sand mud grass gravel pebblestone unhewn_cobblestone rock stepping_stones", "surface"),
        *_tags("ground dirt earth woodchips snow ice", "surface"),
        *_tags("very_bad horrible very_horrible impassable", "smoothness"),
        *_tags("grade3 grade4 grade5", "tracktype"),
        *_tags("mountain_hiking demanding_mountain_hiking", "sac_scale"),
        *_tags("stile turnstile full-height_turnstile kissing_gate step log horse_stile", "barrier"),
    ),
    vouched_by=("wheelchair=yes", "wheelchair=designated", "ramp:wheelchair=yes"),
    reluctance={
        **_each(2, "cobblestone unpaved", "surface"),
        **_each(1.5, "path track", "highway"),
        "sac_scale=hiking": 3,
        "wheelchair=limited": 2,
    },
    width_m=0.8,
    max_grades={"mtb:scale": 0},
    max_slope_percent=8.5,  # a ramp's steepest is 1 in 12
    max_kerb_m=0.03,
)

PROFILES = {profile.name: profile for profile in (CAR, LORRY, BIKE, EBIKE, CARGO_BIKE, FOOT, WHEELCHAIR)}


def find_profile(profile: str | Profile) -> Profile:
    if isinstance(profile, Profile):
        return profile
    if str(profile).lower() not in PROFILES:
        raise InputError(f"Unknown profile {profile!r}. Choose from: {', '.join(PROFILES)}.")
    return PROFILES[profile.lower()]
