"""Finding the edges of the one street, or numbered road, that a text asks to close."""

import re
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.geometry import E7, cartesian_m
from router.core.place import Place
from router.core.text import MAX_TEXT_LENGTH, name_key
from router.engine.stops import unknown_to
from router.geocode.geocoder import MAX_LISTED, MAX_TOLD_APART, ambiguity
from router.geocode.index.records import GUESSED_TOWN, Membership, Point, margins
from router.geocode.index.tables import FEW, Tables
from router.geocode.match.score import REFUSED, Scorer
from router.geocode.match.search import MAX_CANDIDATES, NEAR_POINT_M, SAMPLE, boxes_at
from router.geocode.parse.query import Label, Query, near_qualifier, split_near
from router.geocode.parse.tokens import name_spellings, tokens_of
from router.graph.connectivity import components
from router.graph.network import Network
from router.graph.streets import Streets

# Pieces of one name in one town are a single street if they lie in line, as on either side of a park.
IN_LINE_GAP_M = 2000
IN_LINE_WIDTH = 0.05  # The pieces are in line if they spread sideways by at most this share of their length.
MARGIN_M = 100  # A street's edges are looked for within this margin around its extent in the address index.
# A text with no digits is first tried as a road number only if it has at most this many letters.
SHORT_REF = 4


class Street(NamedTuple):
    edges: Array
    # its streets in the address index; empty on a map that has none, such as a user's graph
    features: list[int]


class _Named(NamedTuple):
    """The edges that have one name. If the text also gives a place, only those that may lie there."""

    name: str
    edges: Array
    features: list[int]
    scorer: Scorer  # scores how well a street fits the words after the name, such as a town
    is_cut_short: bool = False


def edges_named(network: Network, tables: Tables, text: str) -> Array:
    """Return the edges of a road number, or of a street's name with perhaps a town or a point after it.

    Raises AmbiguousAddressError if several streets fit, and InputError if none does.
    """
    streets = network.streets
    words, near = split_near(tables, text[:MAX_TEXT_LENGTH])
    # The index of a user's graph has only the first name of each edge.
    named = None if network.user_graph else _named_in_index(network, tables, words, near)
    # Road numbers are in no index, so the whole map is read only for a text that may be one.
    may_be_number = "," not in text and (len(text) <= SHORT_REF or any(map(str.isdigit, text)))
    if (may_be_number or not named) and len(numbered := _edges_numbered(streets, text)):
        return np.union1d(numbered, _edges_called(streets, text))
    if not (named := named or _named_anywhere(network, tables, words)):
        raise unknown_to(network, f"street {text!r:.120}", _advice(streets, words))
    rivals = _separate(streets, tables, named.edges, named.features)
    chosen = _within(tables, rivals, named.scorer)
    if near and chosen:
        apart_m = [_nearest(_points(streets, street.edges), np.array([near]))[0][0] for street in chosen]
        chosen = [chosen[np.argmin(apart_m)]] if min(apart_m) <= NEAR_POINT_M else []
    if len(chosen) == 1 and not named.is_cut_short:
        return chosen[0].edges
    candidates = [_candidate(streets, tables, named.name, street, rivals) for street in chosen or rivals]
    if chosen:
        raise ambiguity(text, candidates, "separate streets", named.is_cut_short)
    raise unknown_to(network, f"street {text!r:.120}", _did_you_mean([place.label for place in candidates]))


def _splits(words: str) -> list[tuple[str, str]]:
    """Return each way to split a text into a name and the words after it, the longest name first."""
    ends = [gap.start() for gap in re.finditer(r"[\s,;(]+|$", words)]
    return [(words[:end], words[end:]) for end in reversed(ends)]


def _named_in_index(network: Network, tables: Tables, words: str, near: Point | None) -> _Named | None:
    """Look for the edges only where the address index has a street of that name."""
    for name, ending in _splits(words):
        features = _streets_called(tables, [name])
        if not features or not (scorer := _scorer(tables, name, ending)):
            continue
        is_cut_short = len(features) > MAX_CANDIDATES and not (scorer.judged or near)
        features = features[:SAMPLE] if is_cut_short else _shortlist(tables, features, scorer, near)
        nearby = np.unique(np.concatenate([_edges_around(network, tables, feature) for feature in features]))
        if len(edges := nearby[network.streets.edges["name_key"][nearby] == name_key(name)]):
            features = _features(network.streets, tables, edges, among=features)
            return _Named(network.streets.text(edges[0], "name"), edges, features, scorer, is_cut_short)
    return None


def _shortlist(tables: Tables, features: list[int], scorer: Scorer, near: Point | None) -> list[int]:
    """Return the streets that may be where the text says, and those that may continue them.

    If there are none, return a few others, which the error can then suggest.
    """
    kept = tables.features_near(features, *scorer.search_area)
    if near:
        kept = tables.features_near(kept, boxes_at([near]), NEAR_POINT_M)
    if 0 < len(kept) < len(features):
        longest_m = max(tables.feature(feature).radius_m for feature in kept)
        centres = [tables.spots_of(feature)[0].point for feature in kept]
        kept = tables.features_near(features, boxes_at(centres), longest_m + 2 * IN_LINE_GAP_M)
    return kept or features[:FEW]


def _edges_around(network: Network, tables: Tables, feature: int) -> Array:
    lat, lon = centre = tables.spots_of(feature)[0].point
    tall, wide = margins(centre, tables.feature(feature).radius_m + MARGIN_M)
    return network.edges_in((lat - tall) / E7, (lon - wide) / E7, (lat + tall) / E7, (lon + wide) / E7)


def _named_anywhere(network: Network, tables: Tables, words: str) -> _Named | None:
    """Read every edge, for a ferry or a spelling that the address index does not have."""
    streets = network.streets
    for name, ending in _splits(words):
        own = _edges_called(streets, name)
        edges = np.union1d(own, _edges_also_called(network, name))
        if not len(edges) or not (scorer := _scorer(tables, name, ending)):
            continue
        if not len(own):
            return _Named(name, edges, [], scorer)
        return _Named(streets.text(own[0], "name"), edges, _features(streets, tables, own), scorer)
    return None


def _edges_also_called(network: Network, name: str) -> Array:
    """Return the edges of a user's graph that list this name after their first."""
    if not network.user_graph or name_key(name) == name_key(""):
        return np.empty(0, np.int64)
    merged = network.user_graph.merged_name_keys
    edges: Array = merged["edge"][merged["value"] == name_key(name)]
    return edges


def _edges_called(streets: Streets, name: str) -> Array:
    key = name_key(name)
    return np.flatnonzero((streets.edges["name_key"] == key) & (key != name_key("")))


def _edges_numbered(streets: Streets, number: str) -> Array:
    refs = streets.ways["ref"]
    key = name_key(number)
    found = [ref for ref in np.unique(refs).tolist() if key in map(name_key, streets.texts[ref].split(";"))]
    return np.flatnonzero(np.isin(refs, found)[streets.edges["way"]] & (key != name_key("")))


def _scorer(tables: Tables, name: str, ending: str) -> Scorer | None:
    """Return a scorer for the place that the words after a name give, or None if they give no place."""
    query = Query(tables, name + ending)
    if not query.tokens:
        return None
    parse = query.plain_parse((0, len(tokens_of(name))))
    places = (Label.TOWN, Label.DISTRICT, Label.POSTCODE, Label.REGION, Label.COUNTY, Label.UNKNOWN)
    return Scorer(query, parse) if all(part.label in places for part in parse.parts) else None


def _separate(streets: Streets, tables: Tables, edges: Array, features: list[int]) -> list[Street]:
    """Group the edges of one name as the address index does, which also knows footways and houses."""
    from router.importer.addresses.streets import join_pieces

    if not features:
        edge = np.repeat(np.arange(len(edges)), streets.point_counts(edges))
        alike = np.zeros_like(edges)
        street = join_pieces(edge, _points(streets, edges), alike, alike)
        return [Street(edges[street == one], []) for one in np.unique(street)]
    if len(features) == 1:
        return [Street(edges, features)]
    junctions, ends = np.unique([streets.edges[end][edges] for end in ("start", "end")], return_inverse=True)
    starts, ends = ends.reshape(2, -1)
    piece = components(len(junctions), starts, ends, "weak")[starts]
    # The index keeps no shapes, so a connected piece goes to the street with the nearest known point.
    known = np.array([(lat, lon, one) for one in features for lat, lon, _ in tables.shape_of(one).tolist()])
    apart_m, nearest = _nearest(known[:, :2], _points(streets, edges))
    piece_of_point = np.repeat(piece, streets.point_counts(edges))
    order = np.lexsort((apart_m, piece_of_point))
    closest = order[piece_of_point[order].searchsorted(piece)]
    owner = known[nearest[closest], 2]
    joined: list[Street] = []
    for feature in np.unique(owner).tolist():
        one = Street(edges[owner == feature], [feature])
        while other := next((other for other in joined if _continues(streets, tables, one, other)), None):
            joined = [kept for kept in joined if kept is not other]
            one = Street(np.concatenate((other.edges, one.edges)), other.features + one.features)
        joined.append(one)
    return joined


def _continues(streets: Streets, tables: Tables, one: Street, other: Street) -> bool:
    if not _towns(tables, one) & _towns(tables, other):
        return False
    here = _points(streets, one.edges)
    there = _points(streets, other.edges)
    if _nearest(here, there)[0].min() > IN_LINE_GAP_M:
        return False
    points_m = cartesian_m(*np.concatenate((here, there)).T / E7)
    points_m -= points_m.mean(axis=0)
    length_m, width_m, _ = np.ptp(points_m @ np.linalg.svd(points_m, full_matrices=False)[2].T, axis=0)
    return bool(width_m <= IN_LINE_WIDTH * length_m)


def _towns(tables: Tables, street: Street) -> set[int]:
    """Return the towns that a street passes and, where those are only a guess, the nearest city."""
    towns = set()
    for locality in {spot.locality for feature in street.features for spot in tables.spots_of(feature)}:
        fits = tables.memberships(locality)
        towns.add(tables.town(locality))
        if GUESSED_TOWN in fits:
            towns |= {area for area, fit in fits.items() if fit == Membership.NEAR and area != GUESSED_TOWN}
    return towns


def _streets_called(tables: Tables, names: list[str]) -> list[int]:
    """Return the streets of the index that go by any of these names."""
    keys = ["".join(spelling) for name in names for spelling in name_spellings(name)]
    known = {spelling.name for key in keys for spelling in tables.index.look_up(key)}
    return tables.streets_among(
        sorted({feature for name in known for feature in tables.features_named(name)})
    )


def _features(streets: Streets, tables: Tables, edges: Array, among: list[int] | None = None) -> list[int]:
    """Return the streets of the index, or of these, whose main name is that of the edges."""
    texts = np.unique(streets.ways["name"][streets.edges["way"][edges]]).tolist()
    named = among or _streets_called(tables, [streets.texts[text] for text in texts])
    key = streets.edges["name_key"][edges[0]]
    return [f for f in named if name_key(tables.texts[tables.feature(f).name]) == key] or named


def _within(tables: Tables, rivals: list[Street], scorer: Scorer) -> list[Street]:
    """Return the streets that best fit the typed town, district or postcode."""
    if not scorer.judged:
        return rivals
    penalties = []
    for street in rivals:
        spots = [spot for feature in street.features for spot in tables.spots_of(feature)]
        fits = (scorer.fits(spot.point, spot.locality) for spot in spots)
        penalties.append(min(map(scorer.fit_penalty, fits), default=REFUSED))
    best = min([REFUSED - 1, *penalties])
    return [street for street, penalty in zip(rivals, penalties, strict=True) if penalty == best]


def _candidate(streets: Streets, tables: Tables, name: str, street: Street, rivals: list[Street]) -> Place:
    """Return a point on the street, with a label that tells it from the other streets of its name."""
    points = _points(streets, street.edges)
    middle: Point = tuple(points[_nearest(points, points.mean(axis=0, keepdims=True))[1][0]].tolist())
    qualifier = near_qualifier(middle)
    if street.features and len(rivals) <= MAX_TOLD_APART:
        areas = tables.own_areas(tables.spots_of(street.features[0])[0].locality)
        for ending in (f", {tables.texts[area]}" for area in areas if area):
            scorer = _scorer(tables, name, ending)
            if scorer and [s.features for s in _within(tables, rivals, scorer)] == [street.features]:
                qualifier = ending
                break
    return Place(middle[0] / E7, middle[1] / E7, name + qualifier, "street", name)


def _points(streets: Streets, edges: Array) -> Array:
    points: Array = np.rint(streets.shapes(edges)[0] * E7).astype(np.int64)
    return points


def _nearest(among: Array, points: Array) -> tuple[Array, Array]:
    """Return for each point the metres to the nearest of `among`, and its row."""
    from scipy.spatial import KDTree

    apart_m, rows = KDTree(cartesian_m(*among.T / E7)).query(cartesian_m(*points.T / E7))
    return np.asarray(apart_m), np.asarray(rows)


def _advice(streets: Streets, text: str) -> str:
    from rapidfuzz import process, utils

    names = [streets.texts[name] for name in np.unique(streets.ways["name"]).tolist()]
    similar = process.extract(text, names, processor=utils.default_process, limit=3, score_cutoff=80)
    return _did_you_mean([found[0] for found in similar]) if similar else "Check its name."


def _did_you_mean(labels: list[str]) -> str:
    return f"Did you mean {' or '.join(map(repr, labels[:MAX_LISTED]))}?"
