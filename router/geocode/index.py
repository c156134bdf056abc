"""The addresses, streets and named places of a map."""

from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from router.core.arrays import Array, Strings
from router.core.errors import AddressNotFoundError, AmbiguousAddressError, InputError
from router.core.geometry import E7
from router.core.place import Place
from router.core.text import MAX_TEXT_LENGTH
from router.geocode.format_1 import PlainTables
from router.geocode.labels import told_apart, with_town
from router.geocode.lookup import Lookup
from router.geocode.reverse import nearest_house
from router.geocode.suggestions import alternatives, completions
from router.geocode.tables import Tables
from router.storage.store import Reader

REVERSE_WITHIN_M = 1000
MAX_LISTED = 5  # suggestions, and candidates named in a message


class Addresses:
    """A map's address index. It may be asked from any thread."""

    def __init__(self, tables: Tables | PlainTables) -> None:
        self._stored = tables

    @cached_property
    def tables(self) -> Tables:
        return self._stored.packed() if isinstance(self._stored, PlainTables) else self._stored

    def __len__(self) -> int:
        """Return the number of houses."""
        return self._stored.house_count

    def find(self, text: str) -> Place:
        """Return the one place that the text means.

        Raises AmbiguousAddressError if several fit equally well, AddressNotFoundError if none does, and
        InputError if `text` is too long or no text.
        """
        lookup = Lookup(self.tables, _checked(text))
        matches = lookup.matches()
        if len(matches) == 1:
            return with_town(self.tables, matches[0]).place()
        if matches:
            candidates = [match.place() for match in told_apart(self.tables, matches)]
            raise ambiguity(text, candidates, "places", lookup.search.is_cut_short)
        suggestions = list(dict.fromkeys(alternatives(lookup)))[:MAX_LISTED]
        advice = "Give a street and number, a place's name, or 'lat, lon'."
        raise AddressNotFoundError(
            f"The map has no address {text!r:.120}. "
            + "It does not confirm that town, state, country or postcode. " * lookup.is_misplaced
            + (f"Did you mean {_listed(suggestions)}?" if suggestions else advice),
            suggestions,
        )

    def reverse(self, lat: float, lon: float) -> Place:
        """Return the mapped address nearest to a point. Raises AddressNotFoundError if none is near."""
        house = nearest_house(self.tables, (round(lat * E7), round(lon * E7)), REVERSE_WITHIN_M)
        if house is None:
            advice = (
                "Check that the order is (lat, lon)." if len(self) else "It holds no house numbers at all."
            )
            raise AddressNotFoundError(
                f"The map has no address within {REVERSE_WITHIN_M:,} m of ({lat}, {lon}). {advice}"
            )
        namesakes = Lookup(self.tables, house.label, enough=1).matches()
        if len(namesakes) > 1:
            house = house._replace(qualifier=told_apart(self.tables, [house])[0].qualifier)
        return with_town(self.tables, house).place()

    def suggest(self, prefix: str, limit: int = 8) -> list[Place]:
        """Return up to `limit` places for partly typed text. Raises InputError as `find` does."""
        lookup = Lookup(self.tables, _checked(prefix), enough=1, is_hasty=True)
        places: dict[tuple[float, float, str], Place] = {}
        is_whole = "," in prefix and len(lookup.matches()) == 1  # its town would be lost by completing it
        texts = list(islice(completions(lookup), 4 * max(limit, 0)))
        for text in dict.fromkeys([prefix, *texts] if is_whole else texts or [prefix]):
            if len(places) >= limit:
                break
            matches = Lookup(self.tables, text, enough=limit - len(places), is_hasty=True).matches()
            for match in told_apart(self.tables, matches, limit) if len(matches) > 1 else matches:
                place = with_town(self.tables, match).place()
                places.setdefault((place.lat, place.lon, match.label), place)
        return list(places.values())[:limit]

    def arrays(self) -> dict[str, Array | Strings]:
        return self.tables.arrays()

    @classmethod
    def read(cls, file: Reader) -> "Addresses":
        return cls(PlainTables.read(file) if file.version == 1 else Tables.read(file))


def _checked(text: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"{text!r:.80} is not an address. Give it as text.")
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"The address {text[:40]!r}... is longer than {MAX_TEXT_LENGTH} characters.")
    return text


def ambiguity(
    text: str, candidates: list[Place], what: str, is_cut_short: bool = False
) -> AmbiguousAddressError:
    """Return the error for a text that fits these candidates, or more if the search was cut short."""
    count = f"{'at least ' * is_cut_short}{len(candidates)}"
    more = f"; and {len(candidates) - MAX_LISTED} more" if len(candidates) > MAX_LISTED else ""
    listed = _listed(place.label for place in candidates[:MAX_LISTED])
    advice = "Add the town, or give" if is_cut_short else "Give"
    return AmbiguousAddressError(
        f"{text!r:.120} fits {count} {what}. {advice} one of: {listed}{more}.", candidates
    )


def _listed(labels: Iterable[str]) -> str:
    return "; ".join(map(repr, labels))
