"""Turning streets and named places into answers: one for each that a person would tell apart."""

from collections.abc import Container

from router.geocode.areas import Locality
from router.geocode.houses import SAME_HOUSE_M
from router.geocode.matches import Match
from router.geocode.records import Feature, Fit, Point, Rank, metres
from router.geocode.tables import Tables

# How far beyond its outline a feature speaks for namesakes of its own rank, and of a lower one.
SAME_RANK_M = {Rank.SETTLEMENT: 1000, Rank.STATION: 400, Rank.SIGHT: 100, Rank.VENUE: 25, Rank.MINOR: 300}
LOWER_RANK_M = {Rank.SETTLEMENT: 2000, Rank.STATION: 500, Rank.STREET: 300, Rank.SIGHT: 200, Rank.VENUE: 300}
SAME_JUNCTION_M = 150  # dual carriageways cross at up to four nodes


def feature_match(tables: Tables, feature: int, locality: Locality, near: Point | None = None) -> Match:
    """Return the feature's most central spot, of those that are where the text says."""
    spots = tables.spots_of(feature)
    if near:
        spots.sort(key=lambda spot: metres(near, spot.point))
    elif locality.is_given and len(spots) > 1:
        spots = [max(spots, key=lambda spot: locality.score(spot.point, spot.setting, Fit.WITHIN))]
    spot = spots[0]
    facts = tables.feature(feature)
    return Match(
        point=spot.point,
        setting=spot.setting,
        feature=feature,
        label=tables.texts[facts.name],
        precision="street" if facts.rank == Rank.STREET else "place",
        street=tables.texts[facts.street],
    )


def distinct(tables: Tables, matches: list[Match], inexact: Container[int] = ()) -> list[Match]:
    """Drop each match that a namesake nearby speaks for, as a station does for its platforms.

    Two `inexact` features are namesakes only if they share a name, or one lies in the other's grounds.
    """
    if len(matches) < 2:
        return matches
    ranked = sorted(
        ((tables.feature(match.feature), match) for match in matches),
        key=lambda pair: (pair[0].rank, -pair[0].radius_m),
    )
    if ranked[0][0].rank == Rank.SETTLEMENT:  # a road that is also called by its destination is no rival
        towns = {feature.name for feature, _ in ranked if feature.rank == Rank.SETTLEMENT}
        ranked = [(f, match) for f, match in ranked if f.name in towns and f.rank != Rank.MINOR]
        if any(tables.texts[feature.kind] in ("city", "town") for feature, _ in ranked):
            ranked = [pair for pair in ranked if pair[0].rank == Rank.SETTLEMENT]
    centres = [tables.spots_of(match.feature)[0].point for _, match in ranked]
    kept: list[int] = []
    for index, (feature, _) in enumerate(ranked):
        # A row of stops hangs together, but a shop does not speak for a branch through a stop between them.
        speakers = list(range(index)) if feature.rank == Rank.MINOR else kept
        apart_m = {s: metres(centres[s], centres[index]) for s in speakers}
        if ranked[index][1].feature in inexact:
            others = {
                s for s in speakers if ranked[s][1].feature in inexact and ranked[s][0].name != feature.name
            }
            speakers = [s for s in speakers if s not in others or _holds(ranked[s][0], apart_m[s])]
        if not any(_speaks_for(ranked[s][0], feature, apart_m[s]) for s in speakers):
            kept.append(index)
    return [ranked[index][1] for index in kept]


def _holds(site: Feature, apart_m: float) -> bool:
    return site.rank != Rank.STREET and apart_m <= site.radius_m


def _speaks_for(speaker: Feature, other: Feature, apart_m: float) -> bool:
    beyond_m = apart_m - speaker.radius_m - other.radius_m
    if speaker.rank < other.rank:
        return beyond_m <= LOWER_RANK_M[speaker.rank]
    if speaker.rank == Rank.STREET:  # those of one spelling were joined when the index was built
        return speaker.name != other.name and beyond_m <= 50
    if speaker.number and other.number and speaker.rank == Rank.VENUE:
        is_one_address = (speaker.street, speaker.number) == (other.street, other.number)
        return beyond_m <= (SAME_HOUSE_M if is_one_address else 0)
    return beyond_m <= SAME_RANK_M[speaker.rank]


def junctions(tables: Tables, streets: list[int], others: list[int]) -> list[Match]:
    """Return each place at which one of the streets meets one of the others."""
    others_at: dict[int, list[int]] = {}
    for other in others:
        for junction in tables.crossings_of(other)["junction"].tolist():
            others_at.setdefault(junction, []).append(other)
    matches: list[Match] = []
    for street in streets:
        meetings = [
            (other, (lat, lon), setting)
            for lat, lon, setting, junction in tables.crossings_of(street).tolist()
            for other in others_at.get(junction, ())
            if other != street
        ]
        for other, point, setting in sorted(meetings, key=lambda meeting: meeting[0]):
            if all(metres(point, match.point) > SAME_JUNCTION_M for match in matches):
                name, other_name = (tables.texts[tables.feature(one).name] for one in (street, other))
                matches.append(Match(point, setting, street, f"{name} & {other_name}", "street", name))
    return matches
