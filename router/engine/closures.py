"""Finding the edges of the one street, or numbered road, that a text asks to close."""

import re
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.geometry import E7, cartesian_m
from router.core.place import Place
from router.core.text import MAX_TEXT_LENGTH, name_key
from router.engine.failures import unknown_to
from router.geocode.areas import Locality
from router.geocode.features import feature_match, feature_of
from router.geocode.index import MAX_LISTED, ambiguity
from router.geocode.labels import MAX_TRIED
from router.geocode.query import MAX_TOKENS, Query, Reading
from router.geocode.search import NEAR_POINT_M, near_qualifier, split_near
from router.geocode.spelling import name_spellings, tokens_of
from router.geocode.tables import ANY_TOWN, Fit, Point, Rank, Role, Tables
from router.graph.network import Network
from router.graph.streets import Streets

# Pieces of one name in one town are a single street if they lie in line, as on either side of a park.
IN_LINE_GAP_M = 2000
IN_LINE_WIDTH = 0.05  # as a share of the length that they span


class Street(NamedTuple):
    edges: Array
    features: list[int]  # none on a map without an address index, such as a user's graph


def edges_named(network: Network, tables: Tables, text: str) -> Array:
    """Return the edges of a road number, or of a street's name with perhaps a town or a point after it."""
    streets = network.streets
    if len(numbered := _edges_numbered(streets, text)):
        return np.union1d(numbered, _edges_called(streets, text))
    words, near = split_near(text[:MAX_TEXT_LENGTH])
    for end in reversed([gap.start() for gap in re.finditer(r"[\s,;(]+|$", words)]):
        edges = _edges_called(streets, words[:end])
        if len(edges) and (reading := _reading(tables, words[:end], words[end:])):
            break
    else:
        raise unknown_to(network, f"street {text!r:.120}", _advice(streets, words))
    name, namesakes = streets.text(edges[0], "name"), _separate(streets, tables, edges)
    chosen = _within(tables, namesakes, reading)
    if near and chosen:
        apart_m = [_nearest(_points(streets, street.edges), np.array([near]))[0][0] for street in chosen]
        chosen = [chosen[np.argmin(apart_m)]] if min(apart_m) <= NEAR_POINT_M else []
    if len(chosen) == 1:
        return chosen[0].edges
    candidates = [_candidate(streets, tables, name, street, namesakes) for street in chosen or namesakes]
    if chosen:
        raise ambiguity(text, candidates, "separate streets")
    raise unknown_to(network, f"street {text!r:.120}", _did_you_mean([place.label for place in candidates]))


def _edges_called(streets: Streets, name: str) -> Array:
    key = name_key(name)
    return np.flatnonzero((streets.edges["name_key"] == key) & (key != name_key("")))


def _edges_numbered(streets: Streets, number: str) -> Array:
    refs, key = streets.ways["ref"], name_key(number)
    found = [ref for ref in np.unique(refs).tolist() if key in map(name_key, streets.texts[ref].split(";"))]
    return np.flatnonzero(np.isin(refs, found)[streets.edges["way"]] & (key != name_key("")))


def _reading(tables: Tables, name: str, ending: str) -> Reading | None:
    """Return where the words after a name put it, or None if they say something else."""
    tokens = tokens_of(name + ending)
    if len(tokens) > MAX_TOKENS:
        return None
    query = Query(tables, tokens)
    reading = query.explained(next(r for r in query.readings((0, len(tokens_of(name)))) if not r.number))
    return None if reading.strangers or reading.venues else reading


def _separate(streets: Streets, tables: Tables, edges: Array) -> list[Street]:
    """Group the edges of one name as the address index does, which also knows footways and houses."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    from router.build.addresses.streets import join_pieces

    features = _features(streets, tables, edges)
    if not features:
        edge, alike = np.repeat(np.arange(len(edges)), streets.point_counts(edges)), np.zeros_like(edges)
        street = join_pieces(edge, _points(streets, edges), alike, alike)
        return [Street(edges[street == one], []) for one in np.unique(street)]
    if len(features) == 1:
        return [Street(edges, features)]
    junctions, ends = np.unique([streets.edges[end][edges] for end in ("start", "end")], return_inverse=True)
    starts, ends = ends.reshape(2, -1)
    graph = coo_matrix((np.ones(len(edges), bool), (starts, ends)), (len(junctions), len(junctions)))
    piece = connected_components(graph, directed=False)[1][starts]
    # The index keeps no shapes, so a connected piece goes to the street with the nearest known point.
    parts = (tables.spots_of, tables.crossings_of, tables.houses_of)
    known = np.array([(*row[:2], f) for f in features for part in parts for row in part(f).tolist()])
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
    here, there = _points(streets, one.edges), _points(streets, other.edges)
    if _nearest(here, there)[0].min() > IN_LINE_GAP_M:
        return False
    points_m = cartesian_m(*np.concatenate((here, there)).T / E7)
    points_m -= points_m.mean(axis=0)
    length_m, width_m, _ = np.ptp(points_m @ np.linalg.svd(points_m, full_matrices=False)[2].T, axis=0)
    return bool(width_m <= IN_LINE_WIDTH * length_m)


def _towns(tables: Tables, street: Street) -> set[int]:
    """Return the towns that a street passes and, where those are only a guess, the nearest city."""
    towns = set()
    for setting in {row[2] for feature in street.features for row in tables.spots_of(feature).tolist()}:
        fits = tables.fits_of(setting)
        towns.add(int(tables.settings[setting]["town"]))
        if ANY_TOWN in fits:
            towns |= {area for area, fit in fits.items() if fit == Fit.NEAR and area != ANY_TOWN}
    return towns


def _features(streets: Streets, tables: Tables, edges: Array) -> list[int]:
    """Return the streets of the index whose main name is that of these edges."""
    texts = np.unique(streets.ways["name"][streets.edges["way"][edges]]).tolist()
    keys = ["".join(spelling) for text in texts for spelling in name_spellings(streets.texts[text])]
    names = {name for found in tables.look_up(keys).values() for role, name in found if role == Role.NAME}
    facts = {feature: feature_of(tables, feature) for name in names for feature in tables.bearers_of(name)}
    key = streets.edges["name_key"][edges[0]]
    bearers = sorted(feature for feature, fact in facts.items() if fact.rank == Rank.STREET)
    return [f for f in bearers if name_key(tables.texts[facts[f].name]) == key] or bearers


def _within(tables: Tables, namesakes: list[Street], reading: Reading) -> list[Street]:
    locality = Locality(tables, reading)
    if not locality.is_given:
        return namesakes
    matches = [
        feature_match(tables, feature, locality) for street in namesakes for feature in street.features
    ]
    best = {match.feature for match in locality.best(matches, Fit.WITHIN)}
    return [street for street in namesakes if best.intersection(street.features)]


def _candidate(streets: Streets, tables: Tables, name: str, street: Street, namesakes: list[Street]) -> Place:
    """Return a point on the street, with a label that closes this one of the namesakes."""
    points = _points(streets, street.edges)
    middle: Point = tuple(points[_nearest(points, points.mean(axis=0, keepdims=True))[1][0]].tolist())
    qualifier = near_qualifier(middle)
    if street.features and len(namesakes) <= MAX_TRIED:
        areas = tables.settings[tables.spots_of(street.features[0])[0]["setting"]].item()[:4]
        for ending in (f", {tables.texts[area]}" for area in areas if area):
            reading = _reading(tables, name, ending)
            if reading and [s.features for s in _within(tables, namesakes, reading)] == [street.features]:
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
