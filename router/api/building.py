"""Preparing a map from its source. Opening a prepared map imports none of this."""

from pathlib import Path
from typing import TYPE_CHECKING

from router.api.prepared import Prepared
from router.core.threads import thread_count
from router.geocode.index import Addresses
from router.graph.from_osm import build_network
from router.graph.rules.profile import Profile
from router.search.bounds import DEFAULT_LANDMARKS
from router.sources.osm_file import read_osm

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry


def prepare_file(path: Path, profile: Profile, metric: str, area: "BaseGeometry | None" = None) -> Prepared:
    if area is None:
        extract = read_osm(path)
    else:
        from router.sources.clipping import read_osm_within

        extract = read_osm_within(path, area)
    network, addresses = build_network(extract, profile, metric), Addresses.of(extract)
    del extract
    return Prepared(network, addresses, network.landmarks(DEFAULT_LANDMARKS, "avoid", thread_count(None)))
