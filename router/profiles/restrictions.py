"""Turn restrictions, read as sequences of directed edges that are banned or compulsory.

A restriction is a relation with a `from` way, a `via` node or ways, and a `to` way. A "no_…" restriction bans
that sequence. An "only_…" restriction makes it compulsory for all who take its first edge.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from router.core.arrays import Array
from router.graph.extract import Extract, Relation, Relations, Tags, positions_in
from router.graph.profile import Profile
from router.graph.streets import Streets, directed_edge, reverse
from router.profiles.conditions import (
    Clause,
    Schedule,
    read_clauses,
    tabulate,
    with_standard_keys,
    working_hour_combinations,
)

EdgeSequence: TypeAlias = tuple[int, ...]

MAX_VIA_WAYS = 50


class TimedRestriction(NamedTuple):
    sequences: list[EdgeSequence]
    is_compulsory: bool
    schedule: Schedule[bool]  # whether it is in force


@dataclass
class Restrictions:
    banned: set[EdgeSequence] = field(default_factory=set)
    compulsory: set[EdgeSequence] = field(default_factory=set)  # those with one first edge are alternatives
    timed: list[TimedRestriction] = field(default_factory=list)
    applied: int = 0
    dropped: dict[str, list[int]] = field(default_factory=dict)  # relation ids, by reason


class _Rule(NamedTuple):
    """One restriction that binds the profile. Rules sort by these fields, so plain bans come first."""

    is_conditional: bool
    is_compulsory: bool
    id: int
    sequences: list[EdgeSequence]
    schedule: Schedule[bool]


class _UnusableError(Exception):
    """A relation cannot be applied; the argument says why."""


def read_restrictions(
    extract: Extract, streets: Streets, way_order: Array, ridden: Array, profile: Profile
) -> Restrictions:
    """Return the restrictions that bind this profile, and the reason for each that cannot be applied.

    `way_order` lists the edges in their order along their ways, and `ridden` marks usable directed edges.
    """
    relations = extract.relations.subset(extract.relations.are_restrictions())
    ways = _MemberWays(extract, streets, way_order, ridden, relations)
    found = Restrictions()
    rules = []
    for relation in relations:
        try:
            if binding := _binding(with_standard_keys(relation.tags), profile):
                kind, schedule = binding
                sequences = ways.sequences(relation, "u_turn" in kind)
                rules.append(
                    _Rule(
                        is_conditional=bool(schedule.conditions),
                        is_compulsory=kind.startswith("only_"),
                        id=relation.id,
                        sequences=sequences,
                        schedule=schedule,
                    )
                )
        except _UnusableError as reason:
            found.dropped.setdefault(str(reason), []).append(relation.id)
    # Of two rules that contradict each other, a plain one beats a conditional one, and then a ban wins.
    always: dict[int, list[EdgeSequence]] = defaultdict(list)  # the plain compulsory turns, by first edge
    for rule in sorted(rules):
        if rule.is_compulsory and all(_contains_any(sequence, found.banned) for sequence in rule.sequences):
            found.dropped.setdefault("another restriction bans the only turn it allows", []).append(rule.id)
        elif rule.is_conditional and _contradicts(rule, always):
            found.dropped.setdefault("it contradicts a restriction that always holds", []).append(rule.id)
        elif rule.is_conditional:
            found.timed.append(TimedRestriction(rule.sequences, rule.is_compulsory, rule.schedule))
            found.applied += 1
        else:
            (found.compulsory if rule.is_compulsory else found.banned).update(rule.sequences)
            found.applied += 1
            if rule.is_compulsory:
                for sequence in rule.sequences:
                    always[sequence[0]].append(sequence)
    return found


def _contradicts(rule: _Rule, always: dict[int, list[EdgeSequence]]) -> bool:
    """Tell whether a timed rule clashes with the compulsory turns that always hold.

    It does if it demands a turn that they do not allow, or if it bans every turn that they do allow.
    """
    for sequence in rule.sequences:
        if allowed := always.get(sequence[0]):
            if rule.is_compulsory:
                if not any(other[: len(sequence)] == sequence[: len(other)] for other in allowed):
                    return True
            elif all(other[: len(sequence)] == sequence for other in allowed):
                return True
    return False


def _contains_any(sequence: EdgeSequence, parts: set[EdgeSequence]) -> bool:
    """Tell whether any run of two or more edges in the sequence is among the `parts`."""
    return any(sequence[i:j] in parts for j in range(2, len(sequence) + 1) for i in range(j - 1))


def _binding(tags: Tags, profile: Profile) -> tuple[str, Schedule[bool]] | None:
    """Return the value, such as "no_left_turn", that binds this profile, and when it does."""
    excepted = {mode.strip() for mode in tags.get("except", "").replace(",", ";").split(";")}
    typed_for = tags["type"].removesuffix(":conditional").partition(":")[2]
    if excepted & set(profile.modes) or (typed_for and typed_for not in profile.modes):
        return None
    keys = [f"restriction:{mode}" for mode in profile.modes]
    keys += ["restriction"] if profile.is_vehicle or typed_for else []
    clauses = read_clauses(tags, profile, lambda key, value: key in keys and bool(value))
    plain_values = [tags[key] for key in keys if key in tags]  # only the first, the most specific, counts
    tagged = plain_values[:1] + [clause.value for clause in clauses]
    kinds = [value.lower() for value in tagged if not _is_no_rule(value)]
    kind = next((kind for kind in kinds if kind.startswith(("no_", "only_"))), None)
    if kind is None:
        if kinds or not any(key.startswith("restriction") for key in tags):
            raise _UnusableError("its restriction tag is missing or unknown")
        return None

    def is_in_force(holding: list[Clause]) -> bool:
        # A clause can impose this restriction or lift it. One that names another turn is ignored, since the
        # relation's members describe this turn alone.
        now = tags | {
            clause.key: clause.value
            for clause in holding
            if clause.value.lower() == kind or (_is_no_rule(clause.value) and not clause.is_for_ends)
        }
        return next((now[key].lower() for key in keys if key in now), None) == kind

    conditions, states = tabulate(clauses, is_in_force)
    if not any(states):
        return None
    holds_by_day = any(states[combination] for combination in working_hour_combinations(conditions))
    return kind, Schedule(conditions, states, untimed=holds_by_day)


def _is_no_rule(value: str) -> bool:
    """Tell whether a value of `restriction` forbids no turn to a router, as "give_way" does not."""
    return value.lower() in ("none", "give_way", "stop") or "_on_red" in value


class _MemberWays:
    """Finds the sequences of directed edges that a restriction's members stand for."""

    def __init__(
        self, extract: Extract, streets: Streets, way_order: Array, ridden: Array, relations: Relations
    ) -> None:
        named = relations.way_ids()
        self.in_file = set(named[positions_in(extract.ways.ids, named) >= 0].tolist())
        way_ids = streets.ways["id"][streets.edges["way"][way_order]]
        wanted = positions_in(named, way_ids) >= 0
        self.forwards: dict[int, list[int]] = defaultdict(list)
        for way_id, edge in zip(way_ids[wanted].tolist(), way_order[wanted].tolist(), strict=True):
            self.forwards[way_id].append(directed_edge(edge, False))
        self.tail_node = streets.node_ids[streets.tail_points()]
        self.ridden = ridden

    def sequences(self, relation: Relation, is_u_turn: bool) -> list[EdgeSequence]:
        """Return the sequences from each `from` way to each `to` way.

        Raises _UnusableError if there is none.
        """

        def members(role: str, kind: str) -> list[int]:
            return list(dict.fromkeys(m.id for m in relation.members if (m.role, m.kind) == (role, kind)))

        starts = members("from", "w")
        ends = members("to", "w")
        via_nodes = members("via", "n")
        via_ways = members("via", "w")
        if not starts or not ends or not (via_ways or len(via_nodes) == 1) or len(via_ways) > MAX_VIA_WAYS:
            raise _UnusableError("it lacks a from, via or to member, or has too many")
        sequences: list[EdgeSequence] = []
        reasons: Counter[str] = Counter()
        for start in starts:
            for end in ends:
                try:
                    sequences += self.between(start, via_nodes, via_ways, end, is_u_turn)
                except _UnusableError as reason:
                    reasons[str(reason)] += 1
        if not sequences:
            raise _UnusableError(reasons.most_common(1)[0][0])
        return sequences

    def between(
        self, start: int, via_nodes: list[int], via_ways: list[int], end: int, is_u_turn: bool
    ) -> list[EdgeSequence]:
        """Return the sequences from one way, through the via, into another.

        Raises _UnusableError if unclear.
        """
        if not self.in_file.issuperset([start, end, *via_ways]):
            raise _UnusableError("one of its ways is not in the file")
        if not all(way in self.forwards for way in (start, end, *via_ways)):
            raise _UnusableError("one of its ways is closed to this profile")
        joined = [
            (arrival, *via, departure)
            for arrival in self.directed_edges_of(start)
            for via, node in self.follow_via(self.tail_node[reverse(arrival)], via_nodes, via_ways)
            for departure in self.directed_edges_of(end)
            if self.tail_node[departure] == node
        ]
        if not joined:
            raise _UnusableError("its members do not join up")
        usable = [sequence for sequence in joined if self.ridden[list(sequence)].all()]
        if not usable:
            raise _UnusableError("it runs against a one-way street")
        if is_u_turn and start == end and not via_ways:
            return [sequence for sequence in usable if sequence[1] == reverse(sequence[0])] or usable
        if len(usable) > 1:
            raise _UnusableError("it could mean several turns, as its ways are not split at the via")
        return usable

    def directed_edges_of(self, way: int) -> list[int]:
        return [directed for along in self.forwards[way] for directed in (along, reverse(along))]

    def follow_via(
        self, node: int, via_nodes: list[int], via_ways: list[int]
    ) -> Iterator[tuple[EdgeSequence, int]]:
        """Yield the directed edges of the whole via, if it begins at this node, and the node at its end."""
        if not via_ways:
            if node == via_nodes[0]:
                yield (), node
            return
        passed: list[int] = []
        waiting = list(via_ways)  # editors do not keep these in order
        while waiting:
            onward = (
                (way, run)
                for way in waiting
                for run in self.in_each_direction(way)
                if self.tail_node[run[0]] == node
            )
            way, run = next(onward, (0, []))
            if not run or self.has_gap(run):
                return
            waiting.remove(way)
            passed += run
            node = self.tail_node[reverse(run[-1])]
        yield tuple(passed), node

    def has_gap(self, run: list[int]) -> bool:
        """Tell whether any of these edges begins elsewhere than the last one ends, as in a clipped way."""
        heads = self.tail_node[[reverse(edge) for edge in run[:-1]]]
        return bool((self.tail_node[run[1:]] != heads).any())

    def in_each_direction(self, way: int) -> tuple[list[int], list[int]]:
        """Return a way's directed edges in order from its start to its end, and from its end to its start."""
        return self.forwards[way], [reverse(directed) for directed in reversed(self.forwards[way])]
