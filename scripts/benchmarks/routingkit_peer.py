"""RoutingKit's two contraction hierarchies: the customisable one, and the plain one."""

from importlib.util import find_spec

from benchmarks.bare_graphs import BareGraph
from benchmarks.harness import package_folder, require


class RoutingKitPeer:
    """The customisable hierarchy, in its better order: inertial flow."""

    def __init__(self, graph: BareGraph) -> None:
        package_folder("routingkit_cch")
        import routingkit_cch as routingkit

        tails = graph.tails.tolist()
        heads = graph.heads.tolist()
        order = routingkit.compute_order_inertial(len(graph.points), tails, heads, *graph.points.T.tolist())
        self.routingkit = routingkit
        self.hierarchy = routingkit.CCH(order, tails, heads, True)
        self.metric = routingkit.CCHMetric(self.hierarchy, graph.costs.tolist())
        self.query = routingkit.CCHQuery(self.metric)

    def cost(self, source: int, target: int) -> int | None:
        return self.query.run(source, target).distance

    def path(self, source: int, target: int) -> tuple[int | None, list[int]]:
        found = self.query.run(source, target)
        return found.distance, found.node_path

    def costs(self, sources: list[int], targets: list[int]) -> list[list[int | None]]:
        sweep = self.routingkit.CCHOneToMany(self.metric, targets)
        return [sweep.distances_from(source) for source in sources]


class PlainRoutingKitPeer:
    """The plain hierarchy. Its package, ch-router, would overwrite fastmm, so the extra `bench` lacks it."""

    def __init__(self, graph: BareGraph) -> None:
        require(find_spec("routingkit_ch"), "it needs ch-router: docs/performance.md says how to install it")
        import routingkit_ch as routingkit

        self.hierarchy = routingkit.ContractionHierarchy.build(
            len(graph.points), graph.tails, graph.heads, graph.costs
        )
        self.query = routingkit.CHQuery(self.hierarchy)

    def cost(self, source: int, target: int) -> int:
        cost: int = self.query.reset().add_source(source).add_target(target).run().get_distance()
        return cost

    def path(self, source: int, target: int) -> tuple[int, list[int]]:
        return self.cost(source, target), self.query.get_node_path()
