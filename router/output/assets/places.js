// The page of named dots, from `dots_page` in page.py.
(() => {
  const { labelsLayer, notesSection, palette, setSubject, showPlace, unpack } = StreetRouter;
  const { heading, item, list, show } = StreetRouter.many;
  const { addPainted, extentOf } = StreetRouter.painted;
  const { closest, placeOf, radiusOf, stamp } = StreetRouter.dots;
  const MAX_LABELS = 60;
  const MAX_ROWS = 5000;

  StreetRouter.showPlaces = (map, data) => {
    const { names } = data;
    const dots = unpack(data.dots);

    function paint(context, view) {
      stamp(context, view, dots, { radius: radiusOf(dots.length, view.zoom), colour: palette.route });
    }

    function describe(point, reach) {
      const index = closest(dots, point, reach);
      return index >= 0 && [names[index]];
    }

    function reveal(index) {
      showPlace(map, placeOf(dots[index]));
      openTip(placeOf(dots[index]), [names[index]]);
    }

    const rows = names.slice(0, MAX_ROWS).map((name, index) => item({ name }, () => reveal(index)));
    const named = dots.length <= MAX_LABELS ? dots : [];
    const labels = named.map((dot, index) => ({ text: names[index], places: [placeOf(dot)], gap: 8 }));
    show(
      map,
      data,
      [...extentOf(dots), labelsLayer(labels)],
      heading(data.title, data.summary),
      notesSection(data.notes),
      list(rows, { total: names.length, shown: 50 }),
    );
    setSubject(map, dots);
    const openTip = addPainted(map, "sr-dots", paint, describe);
  };
})();
