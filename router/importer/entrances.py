"""Finding the entrances of houses and large places, for one profile.

Every way into a site is a *candidate*: a door or gate on its outline, the main door of a building within
it, a door of its terminal or hall, a point where a public street crosses its outline, or the side that faces
its street. Each has a penalty in metres, and the lowest is the entrance that a route ends at.

Sites are taken a patch of the map at a time. Shapes are shapely's, in metres on the patch's own plane.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import shapely

from router.core.arrays import Array, offsets, records
from router.core.geometry import E7, METRES_PER_E7, lon_scale, wrapped
from router.core.progress import Progress
from router.core.text import name_key
from router.graph.connectivity import are_main, strong_components
from router.graph.extract import KINDS, MISSING, Extract, TagTable, Ways, positions_in
from router.graph.network import Network
from router.graph.sections import ENTRANCE, OF_HOUSE, OF_LARGE_PLACE, Entrances, site_keys
from router.graph.streets import BRIDGE, DRIVEWAY, FERRY, MOTORWAY, PUBLIC, THROUGH, TUNNEL, edge_of
from router.graph.turns import Permission
from router.importer.outlines import centres, enclosed, outlines, placed_ways
from router.profiles.doors import Door, Site, door_kinds, site_kinds

LARGE_RADIUS_M = 50  # A smaller site is entered only by a door that is mapped.
MAX_RADIUS_M = 5000  # A larger one is a region, such as a national park.
PATCH_E7 = E7 // 5
HALL_MARGIN_E7 = E7 // 20  # A terminal may lie this far outside the patch of its airport.
ON_OUTLINE_M = 0.5
PORCH_M = 3  # A main door may lie this far outside its site.
STREET_WITHIN_M = 400  # how far from a site its public street is sought
OWN_STREET_WITHIN_M = 40  # A site or a door that is this near to the street of its address is on that street.
STATION_WITHIN_M = 200  # from a station's point to its hall and its doors
TERMINAL_WITHIN_M = 2000  # from the point of an airport that has no outline
SAME_ENTRANCE_M = 15  # Of the candidates in one square of this side, only the best is kept.

# Penalties, in metres of walking. The walk to the nearest public street is added to each.
DOOR_PENALTIES_M = {Door.MAIN: 0, Door.TO_TRAINS: 100, Door.TO_SUBWAY: 100, Door.SIDE: 300, Door.GATE: 400}
INNER_MAIN_PENALTY_M = 250  # less the radius of its building, since the largest is the main one
OWN_STREET_PENALTY_M = 450
CROSSING_PENALTY_M = 420
STREET_END_PENALTY_M = 520
DRIVE_PENALTY_M = 400
FRONTAGE_PENALTY_M = 600
PRIVATE_PENALTY_M = 400
OFF_OWN_STREET_PENALTY_M = 100
TERMINAL_RADIUS_WEIGHT = 10  # The largest terminal is the one for passengers.
FROM_MIDDLE_WEIGHT = 0.2

LISTED = np.dtype([("type", "u1"), ("row", "<i8"), ("kind", "u1"), ("lat", "<i4"), ("lon", "<i4")])
SITE = np.dtype(
    [
        ("key", "<i8"),
        ("kind", "u1"),
        ("is_own", "?"),  # False for a hall that lies in the next patch
        ("is_building", "?"),
        ("radius_m", "<f8"),
        ("name_key", "<u4"),  # of the street in its address, or 0
        ("middle", "O"),
        ("shape", "O"),
    ]
)
DOOR = np.dtype([("id", "<i8"), ("kind", "u1"), ("is_private", "?"), ("lat", "<i4"), ("lon", "<i4")])
# A last resort is an entrance only if it is the site's best candidate.
CANDIDATE = np.dtype([("site", "<i8"), ("point", "O"), ("penalty_m", "<f8"), ("is_last_resort", "?")])
NODE, WAY, RELATION = map(KINDS.index, "nwr")
HALLS = (Site.TERMINAL, Site.STATION_HALL)
STATIONS = (Site.STATION, Site.SUBWAY_STATION)


def mark_approaches(extract: Extract, network: Network) -> None:
    """Set DRIVEWAY on driveways, and PUBLIC and THROUGH on the main network's edges that anyone can reach.

    The way to a PUBLIC edge takes no private road or gate. That to a THROUGH edge takes no restricted one.
    """
    streets = network.streets
    turns = network.turns
    flags = streets.edges["flags"]
    driveways = extract.ways.ids[extract.ways.tags.is_in("service", ["driveway"])]
    flags[(positions_in(driveways, streets.ways["id"]) >= 0)[streets.edges["way"]]] |= DRIVEWAY
    heads = np.column_stack((streets.edges["end"], streets.edges["start"])).ravel()
    access = np.maximum(turns.directed_edges["access"], turns.junctions["access"][heads])
    for flag, strictest in ((PUBLIC, Permission.DESTINATION), (THROUGH, Permission.OPEN)):
        labels, lengths = strong_components(streets, turns, (access <= strictest)[turns.vertex_edges])
        flags[edge_of(turns.vertex_edges[are_main(labels, lengths)[labels]])] |= flag


def build_entrances(extract: Extract, network: Network) -> Entrances | None:
    """Return the entrances, or None if no site has any. `mark_approaches` must have been called."""
    doors = _doors(extract, network)
    listed = _listed_sites(extract, doors["id"])
    doors = doors[doors["lat"].argsort(kind="stable")]
    found = []
    with Progress("Finding entrances", len(listed)) as progress:
        for own, halls in _patches(listed):
            found.append(_Patch(extract, network, doors, own, halls).entrances())
            progress.advance(len(own))
    if not any(len(keys) for keys, _, _ in found):
        return None
    keys, points, kinds = map(np.concatenate, zip(*found, strict=True))
    order = keys.argsort(kind="stable")
    return Entrances(keys[order], points[order], kinds[order])


def _doors(extract: Extract, network: Network) -> Array:
    """Return a DOOR for each node that the profile can get in by, in order of id."""
    nodes = extract.nodes
    kinds, is_private = door_kinds(nodes.tags, network.info.profile)
    rows = np.flatnonzero(kinds)
    lat, lon = nodes.points_e7[rows].T
    columns = {"id": nodes.ids[rows], "kind": kinds[rows], "is_private": is_private[rows]}
    return records(DOOR, len(rows), lat=lat, lon=lon, **columns)


def _listed_sites(extract: Extract, door_ids: Array) -> Array:
    """Return a LISTED record for each object that may have entrances. Its point is any one of its own."""
    ways = extract.ways
    relations = extract.relations

    def listed(osm_type: int, rows: Array, kinds: Array, points_e7: Array) -> Array:
        lat, lon = points_e7.T
        return records(LISTED, len(rows), type=osm_type, row=rows, kind=kinds[rows], lat=lat, lon=lon)

    def have_doors(some: Ways) -> Array:
        return some.count_in_each(positions_in(door_ids, some.node_ids) >= 0) > 0

    kinds = site_kinds(extract.nodes.tags)
    rows = np.flatnonzero(np.isin(kinds, (Site.CAMPUS, Site.AIRPORT, Site.TERMINAL, *STATIONS)))
    parts = [listed(NODE, rows, kinds, extract.nodes.points_e7[rows])]

    kinds = site_kinds(ways.tags)
    for block in ways.in_blocks(kinds != Site.NONE):
        # Most are houses with no door, which are dropped before they are measured.
        may_be_large = kinds[positions_in(ways.ids, block.ids)] > Site.HOUSE
        if len(some := placed_ways(block.subset(may_be_large | have_doors(block)))):
            rows = positions_in(ways.ids, some.ids)
            middles_e7, radii_m = centres(some.points_e7, some.first)
            is_wanted = have_doors(some)
            is_wanted |= (kinds[rows] > Site.CAMPUS) | (
                (kinds[rows] > Site.HOUSE) & (radii_m >= LARGE_RADIUS_M)
            )
            is_wanted &= (np.diff(some.first) > 3) & (radii_m <= MAX_RADIUS_M)
            is_wanted &= some.node_ids[some.first[:-1]] == some.node_ids[some.first[1:] - 1]
            parts.append(listed(WAY, rows[is_wanted], kinds, middles_e7[is_wanted]))

    kinds = site_kinds(relations.tags) * relations.tags.is_in("type", ["multipolygon"])
    rows = np.flatnonzero((kinds != Site.NONE) & (np.diff(relations.first) > 0))
    points_e7 = np.full((len(rows), 2), MISSING)
    for point_e7, relation in zip(points_e7, relations.subset(rows), strict=True):
        if lines := outlines(ways, relation):
            point_e7[:] = lines[0][0]
    is_placed = points_e7[:, 0] != MISSING
    return np.concatenate((*parts, listed(RELATION, rows[is_placed], kinds, points_e7[is_placed])))


def _patches(listed: Array) -> Iterator[tuple[Array, Array]]:
    """Yield the LISTED records of each patch, and those of the halls just outside it."""
    cells = np.column_stack((listed["lat"], listed["lon"])) // PATCH_E7
    is_hall = np.isin(listed["kind"], HALLS)
    halls = listed[is_hall]
    hall_points = np.column_stack((halls["lat"], halls["lon"]))
    order = np.lexsort(cells.T)
    for rows in np.split(order, 1 + np.flatnonzero(np.diff(cells[order], axis=0).any(axis=1))):
        if len(rows):
            cell = cells[rows[0]]
            is_near = (np.abs(hall_points - (cell + 0.5) * PATCH_E7) < PATCH_E7 / 2 + HALL_MARGIN_E7).all(
                axis=1
            )
            yield listed[rows], halls[is_near & (cells[is_hall] != cell).any(axis=1)]


def _candidates(sites: Array, points: Array, penalty_m: Array | float, is_last_resort: Array | bool) -> Array:
    found = np.empty(len(sites), CANDIDATE)
    found["site"] = sites
    found["point"] = points
    found["penalty_m"] = penalty_m
    found["is_last_resort"] = is_last_resort
    return found


def _first_of_each(groups: Array, values: Array) -> Array:
    """Return the position of the lowest value in each group."""
    order = np.lexsort((values, groups))
    return order[np.unique(groups[order], return_index=True)[1]]


class _Patch:
    """The sites of one patch of the map, with the doors and public streets among them."""

    def __init__(self, extract: Extract, network: Network, doors: Array, own: Array, halls: Array) -> None:
        self._extract = extract
        self._network = network
        self._origin_e7 = np.array([own["lat"][0], own["lon"][0]], np.float64)
        self._m_per_e7 = METRES_PER_E7 * np.array([1, lon_scale(self._origin_e7[0] / E7)])
        sites = np.concatenate([*self._sites(own, True), *self._sites(halls, False)])
        self.sites = sites[sites["radius_m"] <= MAX_RADIUS_M]
        kinds = self.sites["kind"]
        self.is_large = (kinds > Site.CAMPUS) | (
            (kinds > Site.HOUSE) & (self.sites["radius_m"] >= LARGE_RADIUS_M)
        )
        self.is_point = shapely.get_dimensions(self.sites["shape"]) == 0
        self.is_large |= self.is_point
        self.rims = np.where(self.is_point, self.sites["shape"], shapely.boundary(self.sites["shape"]))
        # Preparing an outline pays only if it is long. Most are those of houses.
        shapely.prepare([self.rims[self.is_large], self.sites["shape"][self.is_large]])

        left, bottom, right, top = shapely.total_bounds([shapely.Point(0, 0), *self.rims])
        corners_m = np.add([(left, bottom), (right, top)], [[-STREET_WITHIN_M], [STREET_WITHIN_M]])
        (south, west), (north, east) = self._origin_e7 + corners_m[:, ::-1] / self._m_per_e7
        self._box = (south / E7, west / E7, north / E7, east / E7)
        doors = doors[slice(*doors["lat"].searchsorted((south, north)))]
        self.doors = doors[np.abs(wrapped((doors["lon"] - (west + east) / 2) / E7)) <= (east - west) / 2 / E7]
        self.door_points = self._points(np.column_stack((self.doors["lat"], self.doors["lon"])))
        self.door_tree = shapely.STRtree(self.door_points)

    def entrances(self) -> tuple[Array, Array, Array]:
        """Return the columns of `Entrances` for the patch's own sites."""
        found = np.concatenate((self._doors_on_outlines(), self._inner_doors(), self._station_doors()))
        found = np.concatenate((found, self._own_streets()))
        found = np.concatenate((found, self._crossings(), self._frontages(found)))
        found = self._with_halls(found)
        found = np.concatenate((found, self._bare_stations(found)))
        found = self._ranked(found[self.sites["is_own"][found["site"]]])
        xy = shapely.get_coordinates(found["point"])
        lat, lon = (self._origin_e7 + xy[:, ::-1] / self._m_per_e7).T
        points = records(ENTRANCE, len(found), lat_e7=np.rint(lat), lon_e7=np.rint(wrapped(lon / E7) * E7))
        kinds = np.where(self.is_large[found["site"]], OF_LARGE_PLACE, OF_HOUSE).astype(np.uint8)
        return self.sites["key"][found["site"]], points, kinds

    # The candidates

    @cached_property
    def _on_outlines(self) -> Array:
        """Two rows: sites, and the doors on their outlines."""
        boxes = shapely.box(*(shapely.bounds(self.rims) + ON_OUTLINE_M * np.array([-1, -1, 1, 1])).T)
        sites, doors = pairs = self.door_tree.query(boxes)
        return pairs.compress(
            shapely.dwithin(self.rims[sites], self.door_points[doors], ON_OUTLINE_M), axis=1
        )

    def _at_doors(self, sites: Array, doors: Array) -> Array:
        penalties_m = np.array([DOOR_PENALTIES_M.get(kind, 0) for kind in Door])[self.doors["kind"][doors]]
        is_private = self.doors["is_private"][doors] & self.is_large[sites]
        return _candidates(
            sites, self.door_points[doors], penalties_m + PRIVATE_PENALTY_M * is_private, is_private
        )

    def _doors_on_outlines(self) -> Array:
        sites, doors = self._on_outlines
        # A gate on the wall of a house closes the yard beside it.
        is_way_in = (self.doors["kind"][doors] != Door.GATE) | (self.sites["kind"][sites] > Site.BUILDING)
        return self._at_doors(sites[is_way_in], doors[is_way_in])

    def _inner_doors(self) -> Array:
        """Return the main doors within each campus or hall, which may be those of a wing or a porch."""
        has_wings = np.isin(self.sites["kind"], (Site.CAMPUS, *HALLS)) & ~self.is_point
        sites, doors = self._near(has_wings, self.door_tree, PORCH_M)
        is_main = self.doors["kind"][doors] == Door.MAIN
        building_radii_m = np.zeros(len(self.doors))
        np.maximum.at(building_radii_m, self._on_outlines[1], self.sites["radius_m"][self._on_outlines[0]])
        found = self._at_doors(sites[is_main], doors[is_main])
        found["penalty_m"] += np.maximum(INNER_MAIN_PENALTY_M - building_radii_m[doors[is_main]], 0)
        return found

    def _station_doors(self) -> Array:
        stations, doors = self._near(np.isin(self.sites["kind"], STATIONS), self.door_tree, STATION_WITHIN_M)
        wanted = np.where(self.sites["kind"][stations] == Site.STATION, Door.TO_TRAINS, Door.TO_SUBWAY)
        is_wanted = self.doors["kind"][doors] == wanted
        return self._at_doors(stations[is_wanted], doors[is_wanted])

    def _crossings(self) -> Array:
        """Return the points where public streets lead into open grounds."""
        is_open = np.isin(self.sites["kind"], (Site.GROUNDS, Site.CAMPUS, Site.AIRPORT))
        grounds = np.flatnonzero(is_open & self.is_large & ~self.is_point)
        if not len(grounds):
            return np.empty(0, CANDIDATE)
        lines, _, tree = self._streets
        which, streets = tree.query(self.rims[grounds], "intersects")
        shared = shapely.intersection(self.rims[grounds[which]], lines[streets])
        # An outline is often drawn on the street that runs along it. Such a street does not lead in.
        is_across = shapely.length(shared) == 0
        xy, pairs = shapely.get_coordinates(shared[is_across], return_index=True)
        sites = grounds[which[is_across][pairs]]
        streets = lines[streets[is_across][pairs]]
        points = np.asarray(shapely.points(xy))
        # A street that ends at the outline may be a side street, with a fence opposite.
        along_m = shapely.line_locate_point(streets, points) + np.array([[-PORCH_M], [PORCH_M]])
        beside = shapely.line_interpolate_point(streets, along_m.clip(0))
        leads_in = shapely.contains(self.sites["shape"][sites], beside).any(axis=0)
        return _candidates(sites, points, np.where(leads_in, CROSSING_PENALTY_M, STREET_END_PENALTY_M), False)

    @cached_property
    def _by_own_street(self) -> tuple[Array, Array]:
        """Pairs of a large site and a line of the street that its address names."""
        lines, name_keys, tree = self._streets
        addressed = np.flatnonzero(self.is_large & (self.sites["name_key"] != 0) & ~self.is_point)
        which, streets = tree.query(shapely.envelope(self.rims[addressed]), "dwithin", OWN_STREET_WITHIN_M)
        sites = addressed[which]
        is_own = self.sites["name_key"][sites] == name_keys[streets]
        sites = sites[is_own]
        streets = lines[streets[is_own]]
        is_near = shapely.dwithin(self.rims[sites], streets, OWN_STREET_WITHIN_M)
        return sites[is_near], streets[is_near]

    def _own_streets(self) -> Array:
        sites, streets = self._by_own_street
        nearest = _first_of_each(sites, shapely.distance(self.sites["middle"][sites], streets))
        return self._facing(sites[nearest], streets[nearest], OWN_STREET_PENALTY_M)

    def _frontages(self, found: Array) -> Array:
        """Return the side on the nearest public street, for each large site with no door and no own street.

        On a campus that street is often a drive up to its buildings, and is better than the gate.
        """
        is_wanted = self.is_large & (~self.is_point | (self.sites["kind"] == Site.TERMINAL))
        sites = np.setdiff1d(np.flatnonzero(is_wanted), found["site"])
        lines, _, tree = self._streets
        which, streets = tree.query_nearest(self.sites["middle"][sites], all_matches=False)
        sides = self._facing(sites[which], lines[streets], FRONTAGE_PENALTY_M)
        is_drive = shapely.distance(sides["point"], lines[streets]) < ON_OUTLINE_M
        sides["penalty_m"][is_drive & (self.sites["kind"][sides["site"]] == Site.CAMPUS)] = DRIVE_PENALTY_M
        return sides

    def _bare_stations(self, found: Array) -> Array:
        """Return the middle of each station with no other candidate, to be reached from a public road."""
        stations = np.setdiff1d(np.flatnonzero(np.isin(self.sites["kind"], STATIONS)), found["site"])
        return _candidates(stations, self.sites["middle"][stations], 0, True)

    def _facing(self, sites: Array, streets: Array, penalty_m: float) -> Array:
        """Return the point of each site that faces its street, where that comes nearest to its middle."""
        on_streets = shapely.get_point(shapely.shortest_line(streets, self.sites["middle"][sites]), 0)
        points = shapely.get_point(shapely.shortest_line(self.sites["shape"][sites], on_streets), 0)
        return _candidates(sites, points, penalty_m, True)

    def _with_halls(self, found: Array) -> Array:
        """Give each site the candidates of the buildings that it is entered by.

        Those are an airport's terminals, a station's hall, and the building round a campus that is a point.
        An airport that has a terminal keeps none of its own, which are gates in its fence.
        """
        kinds = self.sites["kind"]
        is_airport = kinds == Site.AIRPORT
        links = (
            (is_airport & ~self.is_point, kinds == Site.TERMINAL, OWN_STREET_WITHIN_M),
            (is_airport & self.is_point, kinds == Site.TERMINAL, TERMINAL_WITHIN_M),
            (kinds == Site.STATION, kinds == Site.STATION_HALL, STATION_WITHIN_M),
            ((kinds == Site.CAMPUS) & self.is_point, self.sites["is_building"], 0),
        )
        inherited = [found[:0]]
        for is_guest, is_hall, within_m in links:
            lent = found[is_hall[found["site"]]]
            guests, rows = self._near(is_guest, shapely.STRtree(self.sites["shape"][lent["site"]]), within_m)
            lent = lent[rows]
            lent["penalty_m"] -= (
                TERMINAL_RADIUS_WEIGHT * self.sites["radius_m"][lent["site"]] * is_airport[guests]
            )
            lent["site"] = guests
            inherited.append(lent)
        of_halls = np.concatenate(inherited)
        has_terminal = is_airport[found["site"]] & np.isin(found["site"], of_halls["site"])
        return np.concatenate((found[~has_terminal], of_halls))

    def _ranked(self, found: Array) -> Array:
        """Return the candidates that are entrances, site by site and with the best of each first."""
        sites = found["site"]
        penalties_m = found["penalty_m"].copy()
        penalties_m += FROM_MIDDLE_WEIGHT * shapely.distance(self.sites["middle"][sites], found["point"])
        penalties_m += OFF_OWN_STREET_PENALTY_M * ~self._are_on_own_street(found)
        # The walk only matters where there is a choice, and most houses have one door.
        rivals = np.flatnonzero(np.bincount(sites)[sites] > 1)
        walks_m = np.full(len(rivals), float(STREET_WITHIN_M))
        (which, _), metres = self._streets[2].query_nearest(
            found["point"][rivals], return_distance=True, all_matches=False
        )
        walks_m[which] = np.minimum(metres, STREET_WITHIN_M)
        penalties_m[rivals] += walks_m

        found = found[np.lexsort((penalties_m, sites))]
        is_best = np.diff(found["site"], prepend=-1) != 0
        found = found[is_best | ~found["is_last_resort"]]
        squares = np.column_stack((found["site"], shapely.get_coordinates(found["point"]) // SAME_ENTRANCE_M))
        _, best_in_square = np.unique(squares, axis=0, return_index=True)
        chosen: Array = found[np.sort(best_in_square)]
        return chosen

    def _are_on_own_street(self, found: Array) -> Array:
        sites, streets = self._by_own_street
        rows = np.flatnonzero(np.isin(found["site"], sites))
        which, near = shapely.STRtree(streets).query(found["point"][rows], "dwithin", OWN_STREET_WITHIN_M)
        is_on = np.zeros(len(found), np.bool_)
        is_on[rows[which[found["site"][rows[which]] == sites[near]]]] = True
        return is_on

    # The shapes

    def _near(self, is_chosen: Array, tree: shapely.STRtree, within_m: float) -> tuple[Array, Array]:
        """Return pairs of a chosen site and an item of the tree that is this near to it."""
        chosen = np.flatnonzero(is_chosen)
        which, items = tree.query(self.sites["shape"][chosen], "dwithin", within_m)
        return chosen[which], items

    @cached_property
    def _streets(self) -> tuple[Array, Array, shapely.STRtree]:
        """The public edges on the ground, as lines, with their `name_key`s and an index of the lines."""
        streets = self._network.streets
        edges = self._network.edges_in(*self._box)
        edges = edges[streets.edges["flags"][edges] & (PUBLIC | FERRY | MOTORWAY | TUNNEL | BRIDGE) == PUBLIC]
        points, counts = streets.shapes(edges)
        lines = np.empty(0, object)
        if len(edges):
            owners = np.repeat(np.arange(len(edges)), counts)
            lines = np.asarray(shapely.linestrings(self._xy(points * E7), indices=owners))
        return lines, streets.edges["name_key"][edges], shapely.STRtree(lines)

    def _xy(self, points_e7: Array) -> Array:
        away_e7 = points_e7 - self._origin_e7
        away_e7[:, 1] = wrapped(away_e7[:, 1] / E7) * E7
        xy: Array = (away_e7 * self._m_per_e7)[:, ::-1]
        return xy

    def _points(self, points_e7: Array) -> Array:
        return np.asarray(shapely.points(self._xy(points_e7)))

    def _sites(self, listed: Array, is_own: bool) -> Iterator[Array]:
        """Yield the SITE records of the nodes, the ways and the relations among some LISTED records."""
        extract = self._extract

        def described(chosen: Array, tags: TagTable, points_e7: Array, first: Array, shapes: Array) -> Array:
            middles_e7, radii_m = centres(points_e7, first)
            texts, text_of = np.unique(tags.column("addr:street"), return_inverse=True)
            sites = np.empty(len(chosen), SITE)
            sites["key"] = site_keys(middles_e7)
            sites["kind"] = chosen["kind"]
            sites["is_own"] = is_own
            sites["is_building"] = tags.has("building")
            sites["radius_m"] = radii_m
            sites["name_key"] = np.array([name_key(tags.texts[text]) for text in texts.tolist()])[text_of]
            sites["middle"] = self._points(middles_e7)
            # An outline that is clipped or crosses itself may enclose nothing.
            sites["shape"] = np.where(shapely.area(shapes) > 0, shapes, sites["middle"])
            return sites

        yield np.empty(0, SITE)
        if len(chosen := listed[listed["type"] == NODE]):
            nodes = extract.nodes.subset(chosen["row"])
            first = np.arange(len(nodes) + 1)
            yield described(chosen, nodes.tags, nodes.points_e7, first, self._points(nodes.points_e7))
        if len(chosen := listed[listed["type"] == WAY]):
            ways = placed_ways(extract.ways.subset(chosen["row"]))
            owners = np.repeat(np.arange(len(ways)), np.diff(ways.first))
            shapes = np.asarray(
                shapely.polygons(shapely.linearrings(self._xy(ways.points_e7), indices=owners))
            )
            yield described(chosen, ways.tags, ways.points_e7, ways.first, shapes)
        if len(chosen := listed[listed["type"] == RELATION]):
            relations = extract.relations.subset(chosen["row"])
            rims = [outlines(extract.ways, relation) for relation in relations]
            lines = [[shapely.LineString(self._xy(line)) for line in rim if len(line) > 1] for rim in rims]
            shapes = np.array([enclosed(np.array(some, object)) for some in lines], object)
            points_e7 = np.concatenate([line for rim in rims for line in rim])
            first = offsets([sum(map(len, rim)) for rim in rims])
            yield described(chosen, relations.tags, points_e7, first, shapes)
