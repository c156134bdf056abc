"""RoutingKit's customizable contraction hierarchy, in its better order: inertial flow."""

from benchmarks.bare_graphs import BareGraph
from benchmarks.harness import package_folder


class RoutingKitPeer:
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
