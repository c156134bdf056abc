"""The score: what each piece of evidence costs a candidate, and which evidence refuses it.

A candidate's score is a sum of penalties, so 0 is perfect:

    how the name was matched  +  what was found  +  a penalty for each other part of the text

The lowest score wins. Candidates within TIE of it are rivals, and the text is ambiguous. A score of REFUSED
or more is no answer. Only evidence of another place costs that much: another town, state or country, or a
distant postcode. What the map merely cannot judge costs little, but needs *support*: a town, district or
postcode in the text that the map confirms. Otherwise "7 Mill Road, Manchester" would be found on any map.

Two rules are not here. search.py says which rivals are one place, and geocoder.py refuses a missing house
whose doubt is too great.
"""

from collections.abc import Sequence
from enum import Enum, IntEnum, auto
from functools import cached_property
from statistics import mode
from typing import NamedTuple

import numpy as np

from router.core import words as lists
from router.core.arrays import Array
from router.geocode.index.names import any_order_key
from router.geocode.index.records import GUESSED_TOWN, Feature, Membership, Point, Rank, box_gaps_m, metres
from router.geocode.index.tables import FEW
from router.geocode.match.typos import is_mistyped_town
from router.geocode.parse import regions
from router.geocode.parse.query import UNEXPLAINED, Label, Parse, Part, Query
from router.geocode.parse.tokens import words_of

REFUSED = 100
TIE = 3


class Method(IntEnum):
    """How a name was matched."""

    EXACT = auto()
    REORDERED = auto()  # "Mill Road North" for North Mill Road
    SHORTENED = auto()  # "Via G. Verdi"; "Alder Rd" for East Alder Road
    PARTIAL = auto()  # "National Theatre" for the Finnish National Theatre
    BY_POSTCODE = auto()  # "7, NP20 1GL", with no street at all
    GUESSED = auto()  # "Griffin" for Griffin Street
    MISTYPED = auto()
    OTHER_TYPE = auto()  # "Griffin Road" for Griffin Street


class Found(IntEnum):
    """What a candidate is."""

    HOUSE = auto()  # one that the map has
    ESTIMATE = auto()  # a house that the map lacks, on a street that it has
    OUT_OF_RANGE = auto()  # likewise, but the numbering puts it well beyond the street's end
    FEATURE = auto()  # a street or named place, where no number was typed
    JUNCTION = auto()
    AREA = auto()  # the middle of a town, district or postcode
    NUMBERED_PLACE = auto()  # a square or other place, typed with a number as if it were a street


class Fit(Enum):
    """How a town, district, postcode or region in the text agrees with a candidate's position."""

    MATCH = auto()
    INSIDE = auto()  # within its boundary, though the house's address names another town
    NEAR = auto()  # just outside a district or postcode, whose edges are vague
    NEAR_TOWN = auto()  # just outside a town whose edge the map does not give
    RESPELT = auto()  # the candidate's own town, mistyped or with words added or left out
    SAME_TOWN = auto()  # a postcode from elsewhere in the candidate's town
    LIKELY = auto()  # a postcode that the map lacks, which begins like those of the town
    # Where the map names no town at all, it may know the typed one from a few houses some way off.
    PLAUSIBLE = auto()  # a postcode like those of the surroundings
    SIGNED = auto()  # a motorway exit, a station or another place nearby bears the name
    CENTRAL = auto()  # within 2 km of what is known of the town
    OUTER = auto()  # within 5 km
    OUTLYING = auto()  # within 10 km
    UNJUDGED = auto()  # the map cannot tell
    NEIGHBOUR = auto()  # not here, but close enough for people to mix them up
    DOWN_THE_ROAD = auto()  # a place that the map knows only from the road to it, which is elsewhere
    ELSEWHERE = auto()


# The penalties.

NAME_PENALTY = {
    Method.EXACT: 0,
    Method.REORDERED: 4,
    Method.SHORTENED: 6,
    Method.PARTIAL: 6,
    Method.BY_POSTCODE: 14,
    Method.GUESSED: 20,
    Method.MISTYPED: 26,
    Method.OTHER_TYPE: 30,
}
FOUND_PENALTY = {
    Found.HOUSE: 0,
    Found.JUNCTION: 4,
    Found.FEATURE: 4,
    Found.ESTIMATE: 14,
    Found.AREA: 18,
    Found.OUT_OF_RANGE: 60,
    Found.NUMBERED_PLACE: 40,
}
FIT_PENALTY = {
    Fit.MATCH: 0,
    Fit.INSIDE: 4,
    Fit.NEAR: 3,
    Fit.LIKELY: 4,
    Fit.SIGNED: 4,
    Fit.RESPELT: 6,
    Fit.UNJUDGED: 8,
    Fit.PLAUSIBLE: 8,
    Fit.NEAR_TOWN: 18,  # more than an ESTIMATE: the street in the typed town beats the house in the next
    Fit.SAME_TOWN: 20,
    Fit.CENTRAL: 22,
    Fit.OUTER: 26,
    Fit.OUTLYING: 30,
    Fit.NEIGHBOUR: 32,
    Fit.DOWN_THE_ROAD: 32,
    Fit.ELSEWHERE: REFUSED,
}
OUTSIDE_TOWN_PENALTY = FIT_PENALTY[Fit.INSIDE]  # the least that a house pays if it `is_outside_town`
UNIT_PENALTY = 1
REMARK_PENALTY = 4
VENUE_PENALTY = 12  # for unknown words before the name; of two names, the first is the likelier answer
STREET_PENALTY = 44  # for passing over a street or number, unless the name has a house number of its own
SURNAME_PENALTY = 3  # one town's "Via Verdi 2" ties with the next town's "Via Giuseppe Verdi 2"
OMITTED_WORD_PENALTY = 2  # for each word of a place's name that was not typed
NAMED_AFTER_PENALTY = 14  # for a stop called "Castle", or a road sign called after its town
IMPORTANCE_PENALTY = 3  # for each step below MAX_IMPORTANCE; so a lead of two steps settles a tie

MAX_IMPORTANCE = 5
RANK_IMPORTANCE = {
    Rank.SETTLEMENT: 5,
    Rank.STATION: 3,
    Rank.STREET: 3,
    Rank.SIGHT: 2,
    Rank.VENUE: 1,
    Rank.MINOR: 0,
}
LARGE_M = 150  # a place of this radius is one step more important, as is one that Wikidata knows

NEEDING_SUPPORT = frozenset((Fit.LIKELY, Fit.UNJUDGED, Fit.NEIGHBOUR, Fit.DOWN_THE_ROAD))
SUPPORTING = frozenset(Fit) - NEEDING_SUPPORT - {Fit.ELSEWHERE}
CLOSE = frozenset((Fit.MATCH, Fit.INSIDE, Fit.NEAR))
DISAGREEING = frozenset((Fit.NEAR_TOWN, Fit.SAME_TOWN, Fit.OUTLYING, Fit.NEIGHBOUR, Fit.DOWN_THE_ROAD))
_SILENT = (Label.UNIT, Label.REMARK, Label.VENUE)  # these say nothing of where an address is
_COMMON_WORDS = lists.GENERIC_WORDS | lists.INSEPARABLE | lists.COMPASS
LOCATING = (Label.TOWN, Label.DISTRICT, Label.POSTCODE)

# The distances that tell the fits apart.

NEXT_DOOR_M = 60  # a point without a town or postcode has that of its neighbours
NEAR_M = 500  # people disagree by about this much on where a town or district ends
NEIGHBOUR_TOWN_M = 1000
NEIGHBOUR_M = 5000  # for a district, a postcode, or a town whose edge the map does not give
CENTRAL_M = 2000
OUTLYING_M = 10_000
POSTCODE_START = 2  # the postcodes of one town share so many of their first characters
TELLING_POSTCODES = 5  # a town with so many on the map shows how all of its postcodes begin
SAMPLED_POSTCODES = 500


class _Postcodes(NamedTuple):
    starts: set[str]
    length: int  # the usual one
    size: int  # how many there are


def text_penalty(parse: Parse) -> int:
    """Return what a parse costs wherever its candidate lies, for the words that it passes over."""
    penalty = 0
    for part in parse.parts:
        is_leading = part.span < parse.name
        if part.label is Label.ATTACHED:
            penalty += REFUSED
        elif part.label is Label.UNIT:
            penalty += UNIT_PENALTY
        elif part.label is Label.REMARK:
            penalty += REMARK_PENALTY
        elif part.label is Label.STREET and not parse.number:
            penalty += STREET_PENALTY + VENUE_PENALTY * is_leading
        elif is_leading and part.label in UNEXPLAINED:
            penalty += VENUE_PENALTY
    return penalty


class Scorer:
    """Scores the candidates of one parse."""

    def __init__(self, query: Query, parse: Parse) -> None:
        self.query = query
        self.tables = query.tables
        self.parse = parse
        self.text_penalty = text_penalty(parse)
        self.judged = [part for part in parse.parts if part.label not in _SILENT]
        self._extents: dict[frozenset[int], Array] = {}
        self._named_after: dict[Part, tuple[list[int], list[int]]] = {}

    def score(self, method: Method, found: Found, fits: Sequence[Fit]) -> int:
        """Return a candidate's score. A whole street or a named place adds its `feature_penalty`."""
        parse = self.parse
        score = (
            NAME_PENALTY[method] + FOUND_PENALTY[found] + self.text_penalty + self.fit_penalty(fits, found)
        )
        if method is Method.EXACT and self._may_be_surname():
            score += SURNAME_PENALTY
        # In "Lipva, 4, Dubice" the first word is a mistyped street, though the village numbers houses too.
        if parse.number and parse.parts and self._is_village_after_unknown_words():
            return REFUSED
        # Griffin Road may be real and off the map, so the text must place it here and nowhere else.
        if method is Method.OTHER_TYPE and not (self._is_supported(fits) and DISAGREEING.isdisjoint(fits)):
            return REFUSED
        if found in (Found.HOUSE, Found.JUNCTION):
            return score
        # A doubtful name needs a mapped house, a junction, or else support.
        if method in (Method.GUESSED, Method.MISTYPED) and not self._is_supported(fits):
            return REFUSED
        if method is Method.GUESSED and not parse.number:  # "Newport Castle" is not Castle Street
            return REFUSED
        # Only the map's own house shows that "33100" is no postcode, or that the 2 of "15, 2" is no floor.
        if ";" in parse.number or " " in parse.number or self.query.may_be_postcode(parse.digits, parse.name):
            return REFUSED
        return score

    def fit_penalty(self, fits: Sequence[Fit], found: Found = Found.FEATURE) -> int:
        """Return what the towns, postcodes, regions and unknown words of the text cost."""
        if not fits:
            return 0
        if not NEEDING_SUPPORT.isdisjoint(fits) and not self._is_supported(fits):
            return REFUSED
        pairs = list(zip([part.label for part in self.judged], fits, strict=True))
        confirmed = {label for label, fit in pairs if fit in CLOSE} - {Label.REGION}
        # Only a close fit of another part outweighs the name of the next town.
        if (Label.TOWN, Fit.NEIGHBOUR) in pairs and not confirmed:
            return REFUSED
        # A village's post goes by way of its town, so the town's name does not outweigh the village's.
        if Fit.DOWN_THE_ROAD in fits and confirmed <= {Label.TOWN}:
            return REFUSED
        # A street has no address of its own, so to be inside a town is all that it can do.
        return sum(FIT_PENALTY[fit] for fit in fits if found is Found.HOUSE or fit is not Fit.INSIDE)

    def feature_penalty(self, feature: int, facts: Feature, method: Method, omitted_words: int) -> int:
        """Return what a street or place costs for being a less likely meaning of its name than others."""
        query = self.query
        parse = self.parse
        kind = self.tables.texts[facts.kind]
        is_place = facts.rank != Rank.STREET
        passed_over = self._passed_over()
        is_area = parse.name in query.areas
        # If the street of "Unknown Road 5, Old Town" is not found, its district is no answer.
        if passed_over and (is_area or facts.rank == Rank.SETTLEMENT) and parse.name[0] > 0:
            return REFUSED
        if is_place and any(part.label is Label.STREET and part.span < parse.name for part in passed_over):
            return REFUSED
        if is_area and any(part.label is Label.STREET for part in passed_over):
            return REFUSED
        if is_area and facts.rank == Rank.SETTLEMENT and self._names_smaller_area(query.areas[parse.name]):
            return REFUSED
        if parse.number and is_place and kind != "square":
            return REFUSED

        penalty = OMITTED_WORD_PENALTY * omitted_words
        penalty += IMPORTANCE_PENALTY * (MAX_IMPORTANCE - self._importance(feature, facts, kind))
        typed = {form for token in query.tokens[slice(*parse.name)] for form in token.forms}
        kind_words = typed & lists.ANY_KIND_WORD
        is_other_kind = bool(kind_words) and kind_words.isdisjoint(lists.KIND_WORDS.get(kind, ()))
        is_vague_sight = facts.rank == Rank.SIGHT and kind not in lists.KIND_WORDS  # such as "attraction"
        is_stop = facts.rank in (Rank.STATION, Rank.MINOR)
        if is_other_kind and (is_stop or (method is Method.PARTIAL and not is_vague_sight)):
            penalty += NAMED_AFTER_PENALTY
        is_town = is_area and query.areas[parse.name].label is Label.TOWN
        if (is_town and facts.rank != Rank.SETTLEMENT) or (is_area and facts.rank == Rank.MINOR):
            penalty += NAMED_AFTER_PENALTY
        return penalty

    def area_penalty(self, area: Part) -> int:
        """Return what the middle of an area costs. It is an answer only if the text names nothing else."""
        return REFUSED if self._passed_over() or self._names_smaller_area(area) else 0

    def _importance(self, feature: int, facts: Feature, kind: str) -> int:
        importance = RANK_IMPORTANCE[facts.rank]
        if facts.rank in (Rank.STREET, Rank.MINOR):
            return importance
        bonus = (facts.radius_m >= LARGE_M) + self.tables.hints.is_notable(feature)
        if facts.rank == Rank.VENUE:  # one branch of a chain never outweighs another
            bonus = min(bonus, 1)
        return min(importance + bonus + lists.KIND_WEIGHTS.get(kind, 0), MAX_IMPORTANCE)

    def _is_supported(self, fits: Sequence[Fit]) -> bool:
        """Tell whether the map confirms any town, district or postcode of the text. A country is too wide."""
        pairs = zip(self.judged, fits, strict=True)
        return any(fit in SUPPORTING and part.label is not Label.REGION for part, fit in pairs)

    def _is_village_after_unknown_words(self) -> bool:
        name = self.parse.name
        is_village = name in self.query.areas and self.query.is_break(name[0])
        return is_village and any(part.span < name for part in self._passed_over())

    def _may_be_surname(self) -> bool:
        """Tell whether the text is like "Via Verdi 2", which may be short for a street of another town."""
        start, end = self.parse.name
        if end - start != 2 or not self.parse.number or not self.tables.hints.has_several_towns:
            return False
        return self.query.tokens[start].forms[0] in lists.STREET_TYPES

    def _passed_over(self) -> list[Part]:
        """Return the parts that are neither an area nor plainly a unit or a remark."""
        return [part for part in self.parse.parts if part.label in UNEXPLAINED]

    def _names_smaller_area(self, area: Part) -> bool:
        """Of two areas, as in "Helsinki, Kamppi" or "52062 Aachen", the smaller is meant."""
        size = len(self.extent(area))
        others = (part for part in self.judged if part.label in LOCATING and part.areas)
        return any(0 < len(self.extent(part)) < size for part in others)

    # How each part of the text fits a position.

    def fits(self, point: Point, locality: int) -> list[Fit]:
        """Return the fit of each of the `judged` parts."""
        if not self.judged:
            return []
        members = self.tables.memberships(locality)
        return [self._fit(part, point, locality, members) for part in self.judged]

    def is_outside_town(self, locality: int) -> bool:
        """Tell whether the text names a town that has nothing to do with this locality."""
        members = self.tables.memberships(locality)
        return any(part.label is Label.TOWN and part.areas.isdisjoint(members) for part in self.judged)

    def extent(self, part: Part) -> Array:
        """Return the records of the localities that are known to lie in a part's areas."""
        if part.areas not in self._extents:
            self._extents[part.areas] = self.tables.localities.take(self.tables.localities_in(part.areas))
        return self._extents[part.areas]

    @cached_property
    def search_area(self) -> tuple[Array, float]:
        """The boxes to search, and the metres around them. If there are none, it is the whole map."""
        known = [
            part for part in self.judged if part.label in LOCATING and part.areas and len(self.extent(part))
        ]
        towns = [part for part in known if part.label is Label.TOWN and not part.is_secondary]
        extents = [self.extent(part) for part in towns[:1] or known]
        sides = [[extent[side] for side in ("south", "west", "north", "east")] for extent in extents]
        reach_m = NEIGHBOUR_M if self.tables.has_towns_everywhere else OUTLYING_M
        if towns and len(known) == 1 and self.tables.has_towns_everywhere:  # nothing can support a neighbour
            reach_m = NEIGHBOUR_TOWN_M
        return np.hstack([np.empty((4, 0), np.int64), *sides]).T, reach_m

    def _fit(self, part: Part, point: Point, locality: int, members: dict[int, int]) -> Fit:
        membership = max([members.get(area, 0) for area in part.areas], default=0)
        if membership >= Membership.WITHIN:
            return Fit.MATCH if membership == Membership.OWN else Fit.INSIDE
        if part.label is Label.POSTCODE:
            return self._postcode_fit(part, point, locality)
        if part.label is Label.REGION:
            return self._region_fit(part.codes or regions.codes_of(part.text, self.query.countries), locality)
        if self._respells_town(part, locality):
            return Fit.RESPELT
        if part.label is Label.COUNTY:
            return self._county_fit(part, locality)
        if not part.areas:
            return self._unknown_fit(part, point, locality)
        fit = self._town_fit(part, point, locality, members)
        # Some house always has the country in its addr:city.
        if fit is Fit.ELSEWHERE and regions.countries().get(part.text, set()) & self.query.countries:
            return Fit.UNJUDGED
        return fit

    def _unknown_fit(self, part: Part, point: Point, locality: int) -> Fit:
        """Judge what may be a town or district that the map lacks, by the things that are named after it."""
        if part.label is not Label.UNKNOWN or part.span < self.parse.name:
            return Fit.UNJUDGED
        if part not in self._named_after:
            self._named_after[part] = _named_after(self.query, part)
        tables = self.tables
        places, roads = self._named_after[part]

        def gap_m(feature: int) -> float:
            return metres(point, tables.spots_of(feature)[0].point) - tables.feature(feature).radius_m

        if any(gap_m(place) <= NEIGHBOUR_M for place in places) and self._names_no_town(point, locality):
            return Fit.SIGNED
        # The map names the district here, so it would have this one too, if that were not beyond its edge.
        _, _, district, _ = tables.own_areas(locality)
        if district and roads and not places and all(gap_m(road) > NEXT_DOOR_M for road in roads):
            return Fit.DOWN_THE_ROAD
        return Fit.UNJUDGED

    def _town_fit(self, part: Part, point: Point, locality: int, members: dict[int, int]) -> Fit:
        """Judge a town or district of the map that the locality is not in."""
        extent = self.extent(part)
        if not len(extent):  # the file cuts its boundary off
            return Fit.UNJUDGED
        gap_m = box_gaps_m(extent, point).min()
        if gap_m <= NEXT_DOOR_M and not self.tables.town(locality):
            return Fit.INSIDE
        if part.label is Label.DISTRICT:
            return Fit.NEAR if gap_m <= NEAR_M else Fit.NEIGHBOUR if gap_m <= NEIGHBOUR_M else Fit.ELSEWHERE
        is_guessed = GUESSED_TOWN in members
        is_nearest_city = not part.areas.isdisjoint(members)
        # A village that the nearest city has grown around is a part of it.
        if (is_guessed and gap_m <= NEAR_M) or (is_nearest_city and _surrounds(extent, point)):
            return Fit.NEAR_TOWN
        # A hamlet numbers its own houses, and its post goes by way of the next town: "Dörflas 2, Bindlach".
        hamlet = self.query.areas.get(self.parse.name)
        if is_guessed and gap_m <= NEIGHBOUR_M and hamlet and self.tables.town(locality) in hamlet.areas:
            return Fit.NEAR_TOWN
        if gap_m <= OUTLYING_M and self._names_no_town(point, locality):
            return Fit.CENTRAL if gap_m <= CENTRAL_M else Fit.OUTER if gap_m <= NEIGHBOUR_M else Fit.OUTLYING
        if part.is_secondary:  # the post town or municipality that follows a village
            reach_m = OUTLYING_M
        elif is_guessed or not self.tables.town(locality):
            reach_m = NEIGHBOUR_M
        else:
            reach_m = NEIGHBOUR_TOWN_M
        return Fit.NEIGHBOUR if gap_m <= reach_m else Fit.ELSEWHERE

    def _respells_town(self, part: Part, locality: int) -> bool:
        """Tell whether words mean the locality's town, as "Ashbi" does Ashby and "Gaia" Vila Nova de Gaia."""
        town = _without_postal_district(words_of(self.tables.texts[self.tables.town(locality)]))
        typed = _without_postal_district(part.text.split())
        if not town or part.label is Label.STREET or (part.span < self.parse.name and not part.areas):
            return False
        if typed == town[: len(typed)] and typed[0] not in _COMMON_WORDS:
            return True
        if "".join(town) in lists.EXONYMS.get("".join(typed), ()):
            return True
        if part.areas and len(self.extent(part)):  # it is a town in its own right
            return False
        if set(town) < set(typed) or (set(typed) <= set(town) and not _COMMON_WORDS.issuperset(typed)):
            return True
        return not part.areas and is_mistyped_town("".join(typed), "".join(town))

    def _postcode_fit(self, part: Part, point: Point, locality: int) -> Fit:
        """Judge a postcode that is not the locality's own as written."""
        town, _, _, own = self.tables.own_areas(locality)
        typed = part.text.replace(" ", "").replace("-", "")
        own_code = self._postcode_key(own)
        if len(own_code) > POSTCODE_START and (typed in own_code or own_code in typed):
            return Fit.MATCH  # as with "21231-1234" and "21231"
        if part.areas and len(extent := self.extent(part)):
            gap_m = box_gaps_m(extent, point).min()
            if gap_m <= NEXT_DOOR_M and not own:
                return Fit.MATCH
            if gap_m <= NEAR_M:
                return Fit.NEAR
            if town and (extent["town"] == town).any():
                return Fit.SAME_TOWN
            if gap_m > NEIGHBOUR_M:
                return Fit.ELSEWHERE
            return Fit.PLAUSIBLE if self._names_no_town(point, locality) else Fit.NEIGHBOUR
        in_town = self._postcodes(town)
        on_map = self._postcodes(0)
        shares_initial = any(start[0] == typed[0] for start in on_map.starts)
        if shares_initial and len(typed) == on_map.length and self._names_no_town(point, locality):
            return Fit.PLAUSIBLE if typed[:POSTCODE_START] in self._starts_around(point) else Fit.UNJUDGED
        if typed[:POSTCODE_START] in in_town.starts:
            return Fit.LIKELY
        is_distant = (town and in_town.size >= TELLING_POSTCODES) or (on_map.size and not shares_initial)
        return Fit.ELSEWHERE if is_distant else Fit.UNJUDGED

    def _names_no_town(self, point: Point, locality: int) -> bool:
        """Tell whether no address, boundary or place node gives a town at a point or around it."""
        if self.tables.town(locality):
            return False
        localities = self.tables.localities
        return not (box_gaps_m(localities[localities["town"] > 0], point) <= NEXT_DOOR_M).any()

    def _starts_around(self, point: Point) -> set[str]:
        """Return how the postcodes begin that the map has within OUTLYING_M of a point."""
        localities = self.tables.localities
        codes = np.unique(localities["postcode"][box_gaps_m(localities, point) <= OUTLYING_M])
        sample = codes[:: len(codes) // SAMPLED_POSTCODES + 1].tolist()
        return {self._postcode_key(code)[:POSTCODE_START] for code in sample}

    def _postcode_key(self, postcode: int) -> str:
        return "".join(words_of(self.tables.texts[postcode]))

    def _postcodes(self, town: int) -> _Postcodes:
        """Return what a town's postcodes are like. Town 0 stands for the whole map."""
        tables = self.tables
        if ("postcodes", town) not in tables.derived:
            codes = tables.localities["postcode"][tables.localities_in([town]) if town else slice(None)]
            codes = np.unique(codes[codes > 0])
            sample = codes[:: len(codes) // SAMPLED_POSTCODES + 1].tolist()
            keys = list(filter(None, map(self._postcode_key, sample)))
            starts = {key[:POSTCODE_START] for key in keys}
            tables.derived["postcodes", town] = _Postcodes(starts, mode(map(len, keys or [""])), len(codes))
        found: _Postcodes = tables.derived["postcodes", town]
        return found

    def _region_fit(self, codes: frozenset[str], locality: int) -> Fit:
        """Judge a name that stands for any of these countries and states."""
        tables = self.tables
        own = self._region_codes(frozenset(tables.memberships(locality)))
        countries = {code[:2] for code in own} or self._countries_of_town(tables.town(locality))
        fits = set()
        for code in codes:
            country = code[:2]
            if countries and country not in countries:
                fits.add(Fit.ELSEWHERE)
            elif code == country:
                fits.add(Fit.MATCH if countries else Fit.UNJUDGED)
            else:
                # Without a state of its own, a point is in one of those that the map names at all.
                states = _states_in(own, country) or _states_in(
                    self._region_codes(tables.region_areas), country
                )
                fits.add(Fit.MATCH if code in states else Fit.ELSEWHERE if states else Fit.UNJUDGED)
        return min(fits, key=FIT_PENALTY.__getitem__, default=Fit.UNJUDGED)

    def _region_codes(self, areas: frozenset[int]) -> set[str]:
        """Return the codes of those areas that are regions, and lie in the map's countries."""
        countries = self.query.countries
        names = [self.tables.texts[area] for area in areas & self.tables.region_areas]
        return {code for name in names for code in regions.codes_of(name, countries) if code[:2] in countries}

    def _countries_of_town(self, town: int) -> set[str]:
        """Return the countries that the map gives for a town, or else all of the map's."""
        tables = self.tables
        if len(self.query.countries) < 2 or not town:
            return set(self.query.countries)
        if ("countries", town) not in tables.derived:
            codes = self._region_codes(tables.areas_of(tables.localities_in([town])))
            tables.derived["countries", town] = {code[:2] for code in codes}
        return set(tables.derived["countries", town] or self.query.countries)

    def _county_fit(self, part: Part, locality: int) -> Fit:
        """A county is never confirmed. It is ruled out by its state, or by a map that names only others."""
        if part.codes and self._region_fit(part.codes, locality) is Fit.ELSEWHERE:
            return Fit.ELSEWHERE
        words = part.text.split()
        name = {word.removesuffix("kreis") for word in words} - lists.COUNTY_WORDS - lists.PARTICLES - {""}
        if not part.codes and name and _has_county_title(words) and _has_county_title(self.tables.area_words):
            known = {word.removesuffix("kreis") for word in self.tables.area_words}
            return Fit.UNJUDGED if name <= known else Fit.ELSEWHERE
        return Fit.UNJUDGED


def _named_after(query: Query, part: Part) -> tuple[list[int], list[int]]:
    """Return the places that are called just as the part is, and the roads that lead to it."""
    tables = query.tables
    named = [one for name in query.names.get(part.span, ()) for one in tables.features_named(name)]
    places = [feature for feature in named if tables.rank(feature) != Rank.STREET]
    typed = query.spellings(part.span)[0]
    key = any_order_key(typed)
    roads = []
    for spelling in tables.index.look_up(key, any_order_key):
        added = set(spelling.words).difference(typed, lists.PARTICLES)
        if added and added <= lists.LEADING_TYPES:
            roads += tables.streets_among(tables.features_named(spelling.name))
    # A common name says nothing of where one of its bearers lies.
    return ([], []) if len(places) + len(roads) > FEW else (places, roads)


def _without_postal_district(words: list[str]) -> list[str]:
    """Return a town's name without the ending of "København K" or "Praha 2"."""
    has_district = len(words) > 1 and (words[-1] in lists.POSTAL_DISTRICTS or words[-1].isdigit())
    return words[:-1] if has_district else words


def _has_county_title(words: Sequence[str] | frozenset[str]) -> bool:
    return any(word in lists.COUNTY_TITLES or word.endswith("kreis") for word in words)


def _states_in(codes: set[str], country: str) -> set[str]:
    return {code for code in codes if code.startswith(f"{country}-")}


def _surrounds(localities: Array, point: Point) -> bool:
    """Tell whether the point is inside the convex hull of the localities' middles."""
    north = (localities["south"] / 2 + localities["north"] / 2) - point[0]
    east = (localities["west"] / 2 + localities["east"] / 2) - point[1]
    angles = np.sort(np.arctan2(north, east))
    return bool(np.diff(angles, append=angles[0] + 2 * np.pi).max() < np.pi)
