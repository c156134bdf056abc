"""Many small maps in one file, since opening a map takes far longer than routing on it."""

from xml.etree.ElementTree import Element, tostring

import router
from drawing import Drawing

SHORTCUT = "a bmc d\n\n\n\n\n\n  e f"
APART_DEG = 0.2
IDS_EACH = 1000


def shortcut(way="", node=""):
    """Return a street a-b-m-c-d of 600 m, with these tags on b-m-c and on m, and a detour b-e-f-c."""
    return {"picture": SHORTCUT, "ways": {"ab": "", "cd": "", "befc": "", "bmc": way}, "nodes": {"m": node}}


class Atlas:
    """Drawings far apart from each other, by name. Each is given as the arguments of a Drawing."""

    def __init__(self, folder, pages):
        self.path, self.cities, self.pages = folder / "atlas.osm", {}, {}
        osm = Element("osm", version="0.6")
        for index, (name, page) in enumerate(pages.items()):
            origin = (50 + APART_DEG * (index // 20), 10 + APART_DEG * (index % 20))
            drawing = self.pages[name] = Drawing(**page, origin=origin)
            drawing.node_id = {mark: number + IDS_EACH * index for mark, number in drawing.node_id.items()}
            drawing.way_id = {way: number + IDS_EACH * index for way, number in drawing.way_id.items()}
            items = drawing.element()
            for relation in items.iter("relation"):
                relation.set("id", str(int(relation.get("id")) + IDS_EACH * index))
            osm.extend(items)
        self.path.write_bytes(tostring(osm, encoding="utf-8"))

    def city(self, profile="car", metric="time"):
        key = repr(profile), metric
        if key not in self.cities:
            self.cities[key] = router.Router.open(self.path, profile, metric)
        return self.cities[key]

    def route(self, name, marks, profile="car", metric="time"):
        return self.pages[name].route(self.city(profile, metric), marks)

    def spell(self, name, marks, profile="car", metric="time"):
        return self.pages[name].spell(self.route(name, marks, profile, metric))

    def dropped(self, name, profile="car"):
        """Return the reasons for which this drawing's restrictions were dropped."""
        index = list(self.pages).index(name)
        dropped = self.city(profile).info()["restrictions_dropped"]
        return [reason for reason, ids in dropped.items() for number in ids if number // IDS_EACH == index]
