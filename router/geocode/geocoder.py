"""The geocoder: from typed text to a place on the map, and from a point to its address.

It has three parts.

index/   What the map knows: streets and named places (*features*), their houses, and the towns, districts
         and postcodes (*areas*) around each. The importer builds it.
parse/   Cuts the text into tokens. Given a run of them as the name, it finds the house number beside it, and
         labels every other part: town, postcode, country, floor, remark, unknown.
match/   names.py finds the features that a run of words may name: exactly, shortened, in part or mistyped.
         search.py makes a *candidate* of each, and houses.py places a house that the map lacks.
         score.py adds up each candidate's penalties. search.py merges the winners that are one place.

The lowest score wins. This file turns the outcome into a Place or an error, and words its label and note.
online.py asks a service instead, if the user allows one. docs/geocoder.md follows an address through.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice

from router.core.arrays import Array, Strings
from router.core.errors import AddressNotFoundError, AmbiguousAddressError, InputError
from router.core.geometry import E7, flat_distance_m
from router.core.place import Place
from router.core.text import MAX_TEXT_LENGTH
from router.geocode.index.records import Rank, metres
from router.geocode.index.tables import Tables
from router.geocode.match.houses import MAX_DOUBT_M, address_label, house_label, nearest_house
from router.geocode.match.score import Fit, Found, Method
from router.geocode.match.search import NO_FEATURE, Candidate, Search
from router.geocode.match.suggestions import alternatives, completions
from router.geocode.parse.query import Label, Part, features_called, near_qualifier
from router.storage.packed import PackedNumbers

REVERSE_WITHIN_M = 1000
MAX_LISTED = 5  # suggestions, and candidates named in a message
MAX_TOLD_APART = 30  # further candidates are told apart by their coordinates alone
NEIGHBOURS_TRIED = 8  # for a name to tell a candidate by
NEXT_DOOR_M = 60
NEARBY_M = 300
SAME_PLACE_M = 100  # a suggestion's label may find a point this far from the one that prompted it
MISSING_HOUSE = (Found.ESTIMATE, Found.OUT_OF_RANGE, Found.NUMBERED_PLACE)


class Geocoder:
    """Finds the addresses, streets and named places of one map. It may be asked from any thread."""

    def __init__(self, tables: Tables | Callable[[], Tables], house_count: int | None = None) -> None:
        """Take the index, or else a function that makes it on first use and the number of its houses."""
        self._stored = tables
        self._house_count = house_count

    @cached_property
    def tables(self) -> Tables:
        return self._stored if isinstance(self._stored, Tables) else self._stored()

    def __len__(self) -> int:
        """Return the number of houses."""
        return self.tables.house_count if self._house_count is None else self._house_count

    def find(self, text: str) -> Place:
        """Return the one place that the text means.

        Raises AmbiguousAddressError if several fit equally well, AddressNotFoundError if none does or a
        missing house cannot be placed within MAX_DOUBT_M, and InputError if `text` is too long or no text.
        """
        return require_placed(text, self.estimate(text))

    def estimate(self, text: str) -> Place:
        """Return what `find` would, however far off a missing house may be."""
        search = Search(self.tables, _checked(text))
        answers = search.answers()
        if len(answers) == 1:
            # The label keeps an ending such as " near Town Hall", without which it may be ambiguous.
            near = text.removeprefix(search.text).rstrip()
            return self._place(answers[0], text, self._with_town(answers[0], answers[0].label) + near)
        if answers:
            raise ambiguity(text, self._told_apart(answers, text), "places", search.is_cut_short)
        suggestions = list(dict.fromkeys(alternatives(search)))[:MAX_LISTED]
        sentences = [f"The map has no address {text!r:.120}."]
        if search.is_misplaced:
            sentences.append("It does not confirm that town, state, country or postcode.")
        if suggestions:
            sentences.append(f"Did you mean {_listed(suggestions)}?")
        else:
            sentences.append("Give a street and number, a place's name, or 'lat, lon'.")
        raise AddressNotFoundError(" ".join(sentences), suggestions)

    def reverse(self, lat: float, lon: float) -> Place:
        """Return the mapped address nearest to a point. Raises AddressNotFoundError if none is near."""
        tables = self.tables
        nearest = nearest_house(tables, (round(lat * E7), round(lon * E7)), REVERSE_WITHIN_M)
        if nearest is None:
            advice = (
                "Check that the order is (lat, lon)." if len(self) else "It holds no house numbers at all."
            )
            raise AddressNotFoundError(
                f"The map has no address within {REVERSE_WITHIN_M:,} m of ({lat}, {lon}). {advice}"
            )
        street, house = nearest
        found = Candidate(
            0, house.point, house.locality, street, house_label(tables, house), "house", Found.HOUSE
        )
        return self._place(found, "", self._with_town(found, found.label))

    def suggest(self, prefix: str, limit: int = 8) -> list[Place]:
        """Return up to `limit` places for partly typed text. `find` gives each one's point for its label.

        Raises InputError as `find` does.
        """
        search = Search(self.tables, _checked(prefix))
        is_whole = "," in prefix and len(search.answers()) == 1  # its town would be lost by completing it
        texts = list(islice(completions(search), 4 * max(limit, 0)))
        places: dict[tuple[float, float, str], Place] = {}
        for text in dict.fromkeys([prefix, *texts] if is_whole else texts or [prefix]):
            if len(places) >= limit:
                break
            answers = Search(self.tables, text).answers()
            room = limit - len(places)
            for answer, place in zip(answers[:room], self._told_apart(answers, text, room), strict=False):
                if found := self._found_again(place, answer):
                    places.setdefault((found.lat, found.lon, answer.label), found)
        return list(places.values())

    def _found_again(self, place: Place, answer: Candidate) -> Place | None:
        """Return a suggestion as it is found when it is chosen, or None if no label leads back to it."""
        near = near_qualifier(answer.point)
        for label in dict.fromkeys((place.label, place.label.removesuffix(near) + near)):
            try:
                found = self.find(label)
            except (AddressNotFoundError, AmbiguousAddressError, InputError):
                continue
            if flat_distance_m(place.lat, place.lon, found.lat, found.lon) <= SAME_PLACE_M:
                return replace(place, label=label, lat=found.lat, lon=found.lon)
        return None

    def arrays(self) -> dict[str, Array | Strings | PackedNumbers]:
        return self.tables.arrays()

    def _place(self, answer: Candidate, text: str, label: str) -> Place:
        tables = self.tables
        lat, lon = answer.point
        is_feature = answer.feature != NO_FEATURE
        is_missing = answer.found in MISSING_HOUSE
        return Place(
            lat / E7,
            lon / E7,
            label,
            answer.precision,
            street=tables.texts[tables.feature(answer.feature).street] if is_feature else "",
            note=" ".join(_notes(tables, answer, text)),
            doubt_m=float(round(answer.doubt_m)),
            missing_number=answer.parse.number if is_missing else "",
            osm_id=tables.osm_id(answer.feature) if is_feature and answer.precision == "place" else "",
        )

    def _with_town(self, answer: Candidate, label: str) -> str:
        """Return a label with the answer's town, if the map has several."""
        tables = self.tables
        if not tables.hints.has_several_towns:
            return label
        town = tables.texts[tables.town(answer.locality)]
        for part, fit in answer.fits if answer.found is not Found.HOUSE else ():
            if part.label is Label.TOWN and fit is Fit.INSIDE and not part.is_secondary:
                town = tables.texts[min(part.areas)]  # and not a slip in the nearest house's address
        is_settlement = answer.feature != NO_FEATURE and tables.rank(answer.feature) == Rank.SETTLEMENT
        is_named = town in label.split(", ") or (answer.precision == "place" and town in answer.label)
        return label if is_settlement or is_named or not town[:1].isalpha() else f"{label}, {town}"

    def _told_apart(self, answers: list[Candidate], text: str, limit: int = MAX_TOLD_APART) -> list[Place]:
        """Return the answers' places, each with a label that finds it alone when it is typed in."""
        if len(answers) == 1:
            return [self._place(answers[0], text, self._with_town(answers[0], answers[0].label))]
        choices = [self._labels(answer) for answer in answers[:MAX_TOLD_APART]]
        uses = Counter(label for labels in choices for label in labels)
        places = []
        for position, answer in enumerate(answers):
            labels: Iterable[str] = ()
            if position < min(limit, MAX_TOLD_APART):
                own = (label for label in choices[position] if uses[label] == 1)
                labels = chain(own, self._labels_by_neighbours(answer))
            for label in labels:
                again = Search(self.tables, label).answers()
                if len(again) == 1 and _is_same_answer(again[0], answer):
                    places.append(self._place(answer._replace(point=again[0].point), text, label))
                    break
            else:
                _, _, district, _ = self.tables.own_areas(answer.locality)
                label = f"{answer.label}, {self.tables.texts[district]}" if district else answer.label
                places.append(
                    self._place(answer, text, self._with_town(answer, label) + near_qualifier(answer.point))
                )
        return places

    def _labels(self, answer: Candidate) -> list[str]:
        """Return the labels that might tell an answer from its namesakes, the most helpful first."""
        tables = self.tables
        texts = tables.texts
        areas = tables.own_areas(answer.locality)
        if not all(areas) and (nearby := nearest_house(tables, answer.point, NEARBY_M)):
            areas = tuple(
                own or other for own, other in zip(areas, tables.own_areas(nearby[1].locality), strict=True)
            )
        town, village, district, postcode = (texts[area] for area in areas)
        address = next_door = ""
        if answer.precision == "place" and answer.feature != NO_FEATURE:
            facts = tables.feature(answer.feature)
            if facts.street:
                address = address_label(texts[facts.street], texts[facts.number].split(",")[0])
            elif nearest := nearest_house(tables, answer.point, NEXT_DOOR_M):
                next_door = house_label(tables, nearest[1])
        endings = [ending for ending in (address, town, village, district, next_door, postcode) if ending]
        labels = [f"{answer.label}, {ending}" for ending in endings if ending not in answer.label.split(", ")]
        if not address:
            labels.insert(0, answer.label)
        return list(dict.fromkeys(self._with_town(answer, label) for label in labels))

    def _labels_by_neighbours(self, answer: Candidate) -> Iterator[str]:
        """Yield labels such as "Mill Road near Town Hall", the best known and nearest neighbour first."""
        tables = self.tables
        remoteness = {}
        for feature in tables.features_around(answer.point):
            facts = tables.feature(feature)
            if feature != answer.feature and facts.rank <= Rank.VENUE:
                apart_m = metres(answer.point, tables.spots_of(feature)[0].point)
                # A longer street or a larger place is known from further off.
                remoteness[tables.texts[facts.name]] = apart_m / (facts.radius_m + NEARBY_M)
        names = sorted(remoteness, key=remoteness.__getitem__)[:NEIGHBOURS_TRIED]
        for name in names:
            if len(features_called(tables, name)) == 1:
                yield f"{self._with_town(answer, answer.label)} near {name}"


def require_placed(text: str, place: Place) -> Place:
    """Return the place, unless it stands in for a house that may be too far from it to route to."""
    if not place.missing_number or place.doubt_m <= MAX_DOUBT_M:
        return place
    street = place.label.replace(address_label(place.street, place.missing_number), place.street)
    raise AddressNotFoundError(
        f"The map has no address {text!r:.120}, and too few numbers on {place.street or street} to place it "
        f"within {MAX_DOUBT_M:,} m. Give 'lat, lon', a junction, or {street!r} for the street's middle.",
        [street],
    )


def ambiguity(
    text: str, candidates: list[Place], what: str, is_cut_short: bool = False
) -> AmbiguousAddressError:
    """Return the error for a text that fits these candidates, or more if the search was cut short."""
    count = f"at least {len(candidates)}" if is_cut_short else str(len(candidates))
    more = f"; and {len(candidates) - MAX_LISTED} more" if len(candidates) > MAX_LISTED else ""
    listed = _listed(place.label for place in candidates[:MAX_LISTED])
    advice = "Add the town, or give" if is_cut_short else "Give"
    return AmbiguousAddressError(
        f"{text!r:.120} fits {count} {what}. {advice} one of: {listed}{more}.", candidates
    )


def _checked(text: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"{text!r:.80} is not an address. Give it as text.")
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"The address {text[:40]!r}... is longer than {MAX_TEXT_LENGTH} characters.")
    return text


def _listed(labels: Iterable[str]) -> str:
    return "; ".join(map(repr, labels))


def _is_same_answer(one: Candidate, other: Candidate) -> bool:
    """A whole street is the same wherever on it the point lies."""
    is_whole_street = one.precision == other.precision == "street" and other.found is not Found.JUNCTION
    return one.point == other.point or (is_whole_street and one.feature == other.feature)


def _notes(tables: Tables, answer: Candidate, text: str) -> list[str]:
    """Return a sentence for each thing that was estimated, corrected, passed over or not confirmed."""
    notes = []
    number = answer.parse.number
    if answer.found in MISSING_HOUSE:
        if len(answer.neighbours) == 2:
            how = "it is estimated between {} and {}".format(*answer.neighbours)
        elif answer.neighbours:
            how = f"it is estimated from number {answer.neighbours[0]}"
        elif answer.precision == "interpolated":
            how = "it is estimated from the streets beside it"
        else:
            how = f"the {answer.precision} stands in"
        notes.append(f"The map has no number {number}; {how}.")
    elif answer.precision == "interpolated":
        notes.append(f"Number {number} is estimated from its neighbours.")
    elif answer.found is Found.AREA:
        notes.append(f"This is the middle of what the map has of {answer.label}.")

    passed_over = [part.text for part in answer.parse.parts if part.label in (Label.REMARK, Label.VENUE)]
    unjudged = []
    is_reread = answer.method not in (Method.EXACT, Method.REORDERED, Method.BY_POSTCODE)
    for part, fit in answer.fits:
        if fit in (Fit.MATCH, Fit.INSIDE) or (fit is Fit.NEAR and part.label is Label.DISTRICT):
            continue
        town, _, _, postcode = tables.own_areas(answer.locality)
        own = tables.texts[postcode if part.label is Label.POSTCODE else town]
        if fit is Fit.RESPELT:
            is_reread = True
        elif part.label is Label.STREET or (part.label is Label.UNKNOWN and part.span < answer.parse.name):
            passed_over.append(part.text)
        elif (
            own
            and fit is not Fit.UNJUDGED
            and part.label is not Label.DISTRICT
            and answer.found is Found.HOUSE
        ):
            notes.append(f"The map has this under {own}, not {_shown(tables, part)}.")
        else:
            unjudged.append(_shown(tables, part))
    if passed_over:
        notes.append(f"Passed over {', '.join(map(repr, passed_over))}.")
    if unjudged:
        notes.append(f"The map does not say whether this is in {', '.join(unjudged)}.")
    if is_reread:
        notes.append(f"Read {' '.join(text.split())!r} as {answer.label!r}.")
    return notes


def _shown(tables: Tables, part: Part) -> str:
    if part.label is Label.POSTCODE or len(part.text) < 3:
        return part.text.upper()
    return tables.texts[min(part.areas)] if part.areas else part.text.title()
