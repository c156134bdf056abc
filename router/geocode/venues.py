"""A named place that is typed with its address, as in "Stockmann, Aleksanterinkatu 52"."""

from router.geocode import namesakes
from router.geocode.areas import Locality
from router.geocode.features import distinct, feature_match
from router.geocode.matches import Match, address_label
from router.geocode.numbers import mapped_numbers
from router.geocode.query import Reading
from router.geocode.records import Point, Rank, metres
from router.geocode.tables import Tables

AT_ADDRESS_M = 100  # a venue without an address of its own is at any this near
OWN_ADDRESS_M = 2000  # and one that has the address, so much further off


def venues_at(tables: Tables, reading: Reading, addresses: list[Match], locality: Locality) -> list[Match]:
    """Return the places of the typed name that are at one of these addresses or streets."""
    named = sorted({feature for name in reading.venues for feature in tables.bearers_of(name)})
    if not addresses:
        return []
    longest_m = max(tables.feature(address.feature).radius_m for address in addresses)
    points = [address.point for address in addresses]
    named = namesakes.around(tables, named, points, longest_m + AT_ADDRESS_M + OWN_ADDRESS_M)
    addressed = []
    nearby = []
    for feature in named:
        facts = tables.feature(feature)
        match = feature_match(tables, feature, locality)
        spelt_out, implied = mapped_numbers(tables.texts[facts.number])
        has_number = not reading.number or reading.number in spelt_out + implied
        for address in addresses if facts.rank != Rank.STREET else ():
            street = tables.feature(address.feature)
            reach_m = facts.radius_m + AT_ADDRESS_M + street.radius_m * (address.precision == "street")
            apart_m = metres(match.point, address.point)
            qualified = match._replace(qualifier=f", {address_label(address.street, reading.number)}")
            if facts.street == street.name and has_number and apart_m <= reach_m + OWN_ADDRESS_M:
                addressed.append(qualified)
            elif apart_m <= reach_m and _is_beside(tables, match.point, address, facts.radius_m):
                nearby.append(qualified)
    return distinct(tables, addressed or nearby)


def _is_beside(tables: Tables, point: Point, address: Match, radius_m: int) -> bool:
    if address.precision != "street":
        return True
    along = tables.points_of(address.feature)
    return any(metres(point, other) <= radius_m + AT_ADDRESS_M for other in along)


def are_firms(tables: Tables, names: tuple[int, ...]) -> bool:
    bearers = [feature for name in names for feature in tables.bearers_of(name)]
    return not tables.of_rank(bearers, Rank.SETTLEMENT, Rank.STATION, Rank.STREET)
