"""Legal shortest routes straight from OSM XML, in plain Python that shares nothing with router.

Dijkstra on a wrongly built turn graph agrees with every other algorithm; this has no turn graph. It knows
`oneway=yes`, `oneway=-1` and restrictions whose ways are listed in order and meet end to end. One may turn
round at any junction, and no two ways may join the same two nodes directly.

A stop is a node id, or (node, next node, share of the way between them).
"""

import heapq
import math
from collections import Counter, defaultdict
from itertools import pairwise
from xml.etree import ElementTree

EARTH_RADIUS_M = 6_371_009


def _tags(element):
    return {tag.get("k"): tag.get("v") for tag in element.iter("tag")}


class Oracle:
    def __init__(self, path):
        osm = ElementTree.parse(path)
        self.points = {int(n.get("id")): (float(n.get("lat")), float(n.get("lon"))) for n in osm.iter("node")}
        self.ways, self.onward, uses = {}, defaultdict(list), Counter()
        for way in osm.iter("way"):
            nodes = self.ways[int(way.get("id"))] = [int(nd.get("ref")) for nd in way.iter("nd")]
            uses.update([*nodes, nodes[0], nodes[-1]])
            for a, b in pairwise(nodes):
                if _tags(way).get("oneway") != "-1":
                    self.onward[a].append(b)
                if _tags(way).get("oneway") != "yes":
                    self.onward[b].append(a)
        self.junctions = {node for node, count in uses.items() if count > 1}
        self.rules = [self._rule(relation) for relation in osm.iter("relation")]

    def _rule(self, relation):
        """Return whether it is an only_*, and its nodes from just before the via to just after it."""
        members = defaultdict(list)
        for member in relation.iter("member"):
            ref = int(member.get("ref"))
            members[member.get("role")].append(self.ways[ref] if member.get("type") == "way" else [ref])
        (start,), vias, (end,) = members["from"], members["via"], members["to"]
        nodes = start[-2:] if start[-1] in (vias[0][0], vias[0][-1]) else start[1::-1]
        for via in vias:
            nodes += via[1:] if via[0] == nodes[-1] else via[-2::-1]
        nodes.append(end[1] if end[0] == nodes[-1] else end[-2])
        return _tags(relation)["restriction"].startswith("only_"), nodes

    def point(self, stop):
        if isinstance(stop, int):
            return self.points[stop]
        a, b, share = stop
        return tuple(p + share * (q - p) for p, q in zip(self.points[a], self.points[b], strict=True))

    def metres(self, start, end):
        (lat_a, lon_a), (lat_b, lon_b) = (map(math.radians, self.point(stop)) for stop in (start, end))
        east = math.cos(lat_a) * math.cos(lat_b) * math.sin((lon_b - lon_a) / 2) ** 2
        return 2 * EARTH_RADIUS_M * math.asin(math.sqrt(math.sin((lat_b - lat_a) / 2) ** 2 + east))

    def _step(self, state, ahead):
        """Return the state after driving on to a node, or None if that is illegal.

        A state is the last node, this node, and (rule, nodes matched) for each rule under way.
        """
        behind, here, under_way = state
        if ahead not in self.onward[here] or (ahead == behind and here not in self.junctions):
            return None
        going_on = [(rule, 2) for rule, (_, nodes) in enumerate(self.rules) if nodes[:2] == [here, ahead]]
        for rule, matched in under_way:
            is_only, nodes = self.rules[rule]
            follows, ends = nodes[matched] == ahead, matched + 1 == len(nodes)
            if (is_only and not follows) or (not is_only and follows and ends):
                return None
            if follows and not ends:
                going_on.append((rule, matched + 1))
        return here, ahead, tuple(sorted(going_on))

    def is_legal(self, start, nodes, end):
        """Tell whether one may drive from stop to stop by exactly these nodes."""
        if not nodes:
            return self._direct_m(start, end) < math.inf
        walk = [*_beyond(start, nodes[0]), *nodes, *_beyond(end, nodes[-1])]
        state = (walk[0], walk[0], ())
        return all(state := self._step(state, ahead) for ahead in walk[1:])

    def _direct_m(self, start, end):
        """Return the length of a trip that passes no node, or infinity."""
        if isinstance(start, int) or isinstance(end, int) or start[:2] != end[:2]:
            return math.inf
        a, b = start[:2] if start[2] <= end[2] else start[1::-1]
        return self.metres(start, end) if b in self.onward[a] or start == end else math.inf

    def shortest_m(self, start, end):
        """Return the length of the shortest legal route, or infinity."""
        if isinstance(start, int):
            queue = [(0, (start, start, ()))]
        else:
            leaving = (self._step((a, a, ()), b) for a, b in (start[:2], start[1::-1]))
            queue = sorted((self.metres(start, state[1]), state) for state in leaving if state)
        best, seen = self._direct_m(start, end), set()
        while queue and queue[0][0] < best:
            so_far, state = heapq.heappop(queue)
            if state in seen:
                continue
            seen.add(state)
            here = state[1]
            if here == end:
                return so_far
            for ahead in self.onward[here]:
                if following := self._step(state, ahead):
                    heapq.heappush(queue, (so_far + self.metres(here, ahead), following))
                    if not isinstance(end, int) and {here, ahead} == set(end[:2]):
                        best = min(best, so_far + self.metres(here, end))
        return best


def _beyond(stop, node):
    """Return the far end of a mid-street stop's segment, seen from the route's nearest node."""
    ends = [stop] if isinstance(stop, int) else list(stop[:2])
    assert node in ends, f"node {node} is not next to the stop {stop}"
    ends.remove(node)
    return ends
