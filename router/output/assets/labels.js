// The one way to place labels. After each move of the map, every layer of labels takes its turn in one Room,
// so none covers another, the panel or the edge of the map. A label with no room gets the class sr-crowded.
(() => {
  const { element } = StreetRouter;
  const EDGE_PX = 3; // between a label and the edge of the map
  const CLEARANCE_PX = 2; // between two labels
  const DIRECTIONS = [
    [0, -1],
    [0, 1],
    [1, 0],
    [-1, 0],
    [1, -1],
    [-1, -1],
    [1, 1],
    [-1, 1],
  ];
  const TAG_LEADERS_PX = [12, 24]; // longer ones would spread a web of lines over the result
  const CENTRED = [L.point(0, 0)];
  // Who chooses first.
  const TURNS = { badges: 0, tags: 1, names: 2 };

  const sizeOf = (node) => L.point(node.offsetWidth, node.offsetHeight);
  const boxAround = (middle, size) =>
    L.bounds(middle.subtract(size.divideBy(2)), middle.add(size.divideBy(2)));

  // Returns offsets from a point to the middle of a label that stands beside it: on each side, for each gap.
  function beside(size, gaps) {
    return gaps.flatMap((gap) =>
      DIRECTIONS.map(([x, y]) => {
        const step = gap / Math.hypot(x, y);
        return L.point(x * (size.x / 2 + step), y * (size.y / 2 + step));
      }),
    );
  }

  // The map's window, in pixels, and the boxes in it that are taken.
  class Room {
    constructor(map) {
      this.map = map;
      this.bounds = L.bounds([EDGE_PX, EDGE_PX], map.getSize().subtract([EDGE_PX, EDGE_PX]));
      const { x, y } = map.getContainer().getBoundingClientRect();
      this.controls = [...map.getContainer().querySelectorAll(".leaflet-control")].map((control) => {
        const { left, top, right, bottom } = control.getBoundingClientRect();
        return L.bounds([left - x, top - y], [right - x, bottom - y]);
      });
      this.taken = [...this.controls];
    }

    pointOf(latlng) {
      return this.map.latLngToContainerPoint(latlng);
    }

    isInSight(point) {
      return this.bounds.contains(point) && !this.controls.some((control) => control.contains(point));
    }

    isFree(point, size) {
      const box = boxAround(point, size);
      return this.bounds.contains(box) && !this.taken.some((other) => other.overlaps(box));
    }

    take(point, size) {
      this.taken.push(boxAround(point, size.add([2 * CLEARANCE_PX, 2 * CLEARANCE_PX])));
    }

    // Moves a label from its point by the first offset that is free, and returns that. With none, hides it.
    place(node, point, offsets) {
      const size = sizeOf(node);
      const offset = offsets.find((each) => this.isFree(point.add(each), size));
      node.classList.toggle("sr-crowded", !offset);
      if (!offset) return undefined;
      node.style.translate = `${Math.round(offset.x)}px ${Math.round(offset.y)}px`;
      this.take(point.add(offset), size);
      return offset;
    }

    // Places a label further off, by one of these lengths, with a `leader` line back to its point.
    placeOnLeader(node, leader, point, lengthsPx) {
      const offset = this.place(node, point, beside(sizeOf(node), lengthsPx));
      if (!offset) return undefined;
      leader.style.width = `${Math.hypot(offset.x, offset.y)}px`;
      leader.style.rotate = `${Math.atan2(offset.y, offset.x)}rad`;
      return offset;
    }
  }

  const placersOfMaps = new WeakMap();

  // Returns the placers of the layers that are on a map. The first call starts to follow the map's moves.
  function placersOf(map) {
    if (!placersOfMaps.has(map)) {
      placersOfMaps.set(map, new Set());
      map.on("moveend", () => placeLabels(map));
    }
    return placersOfMaps.get(map);
  }

  function placeLabels(map) {
    const room = new Room(map);
    const placers = [...placersOf(map)].sort((a, b) => a.turn - b.turn);
    for (const { place } of placers) place(room);
  }

  // While the layer is on a map, each of these functions is called with the Room. Their keys are TURNS.
  function placeWith(layer, placeByTurn) {
    const own = Object.entries(placeByTurn).map(([turn, place]) => ({ turn: TURNS[turn], place }));
    return layer.on("add", ({ target: { _map: map } }) => {
      for (const placer of own) placersOf(map).add(placer);
      layer.once("remove", () => own.forEach((placer) => placersOf(map).delete(placer)));
      placeLabels(map);
    });
  }

  function tagOf({ text, places, className = "", colour = "", gap = 0 }) {
    const node = element("span", className, text);
    node.style.borderColor = colour;
    const leader = element("i", "sr-leader");
    const icon = L.divIcon({ className: "sr-tag", iconSize: [0, 0], html: element("div", "", leader, node) });
    const marker = L.marker(places[0], { icon, interactive: false, keyboard: false });
    return { node, leader, marker, places, gap };
  }

  function placeTag(room, { node, leader, marker, places, gap }) {
    const offsets = gap ? beside(sizeOf(node), [gap]) : CENTRED;
    const inView = places.filter((place) => room.isInSight(room.pointOf(place)));
    leader.style.width = 0;
    const found = inView.find((place) => room.place(node, room.pointOf(place), offsets));
    marker.setLatLng(found ?? inView[0] ?? places[0]);
    node.classList.toggle("sr-crowded", !found);
    if (!found && inView.length) room.placeOnLeader(node, leader, room.pointOf(inView[0]), TAG_LEADERS_PX);
  }

  // Returns a layer of a few words at each of some places, which lets clicks through. Earlier labels choose
  // first. A label has a `text` and the `places` where it may stand, best first. With a `gap` in pixels it
  // stands beside a dot of that radius, and no label covers the dot. It may have a `className`, and the
  // `colour` of its border.
  function labelsLayer(labels) {
    const tags = labels.filter(({ places }) => places.length).map(tagOf);
    function place(room) {
      for (const { places, gap } of tags.filter((tag) => tag.gap)) {
        room.take(room.pointOf(places[0]), L.point(gap, gap));
      }
      for (const tag of tags) placeTag(room, tag);
    }
    return placeWith(L.featureGroup(tags.map(({ marker }) => marker)), { tags: place });
  }

  StreetRouter.labels = { CENTRED, beside, boxAround, placeLabels, placeWith, placersOf, sizeOf };
  Object.assign(StreetRouter, { labelsLayer });
})();
