// The page of an access or of its change, from the data of page.py. An origin's tag is its band.
(() => {
  const { labelsLayer, onScale, palette, setSubject, showPlace, unpack } = StreetRouter;
  const { briefNotes, counted, heading, item, list, show } = StreetRouter.many;
  const { addPainted, extentOf, keySection } = StreetRouter.painted;
  const { FEW_DOTS, closest, placeOf, radiusOf, stamp } = StreetRouter.dots;
  const MAX_LABELS = 20;
  const MANY_SITES = 200;
  const FIRST_ROWS = 10;
  const GREAT_SHARE = 1 / 3;
  const SITE = { colour: palette.paper, rim: palette.ink, rimWidth: 2 };

  // A band names one of the palette's colours, or a scale and a share of the way along it.
  const colourOf = ({ colour, share }) => palette[colour] ?? onScale(palette.scales[colour], share);

  // Returns the origins that lose or gain a route, and those whose change comes near to the greatest.
  function greatestChanges(dots, { bands, amounts, before }) {
    const sizes = amounts.map((amount, index) =>
      amount === null || before[index] === null ? Infinity : Math.abs(amount - before[index]),
    );
    const most = sizes.filter(Number.isFinite).reduce((a, b) => Math.max(a, b), 0);
    return dots.filter(({ tag }, index) => bands[tag].isChange && sizes[index] >= GREAT_SHARE * most);
  }

  StreetRouter.showAccess = (map, data) => {
    const { bands, names, amounts, before, siteNames, unit, weights } = data;
    const dots = unpack(data.dots);
    const sites = unpack(data.sites);
    const dotsByBand = bands.map((_, band) => dots.filter(({ tag }) => tag === band));
    const worded = (amount) => (amount === null ? "no route" : `${amount.toLocaleString("en")} ${unit}`);

    function paint(context, view) {
      const radius = radiusOf(dots.length, view.zoom);
      bands.forEach((band, index) =>
        stamp(context, view, dotsByBand[index], { radius, colour: colourOf(band) }),
      );
      stamp(context, view, sites, {
        ...SITE,
        radius: sites.length > MANY_SITES && view.zoom < 15 ? 2.5 : 4.5,
      });
    }

    function changeText(index) {
      const was = `Before: ${worded(before[index])}`;
      if (amounts[index] === null || before[index] === null) return was;
      const change = Number((amounts[index] - before[index]).toFixed(1));
      return change ? `${was}, so ${worded(Math.abs(change))} ${change > 0 ? "more" : "less"}` : "No change";
    }

    function originLines(index) {
      const amount = amounts[index];
      return [
        names[index],
        amount === null
          ? "No route"
          : `${worded(amount)} ${data.preposition} ${siteNames[data.nearest[index]]}`,
        before && changeText(index),
        weights && `${data.weighedBy}: ${weights[index].toLocaleString("en")}`,
        `Within ${data.limit}: ${data.within[index].toLocaleString("en")}`,
      ];
    }

    function describe(point, reach) {
      const site = closest(sites, point, reach / 2);
      if (site >= 0) return [siteNames[sites[site].tag]];
      const index = closest(dots, point, reach);
      return index >= 0 && originLines(index);
    }

    function reveal(dot, lines) {
      showPlace(map, placeOf(dot));
      openTip(placeOf(dot), lines);
    }

    // A row that stands for an origin, or for a street's worst, has the position of that `dot`.
    function originList({ heading: title, rows, total }) {
      const items = rows.map((row) => {
        if (row.dot === undefined) return item(row);
        const colour = colourOf(bands[dots[row.dot].tag]);
        return item({ ...row, colour }, () => reveal(dots[row.dot], originLines(row.dot)));
      });
      return list(items, { title, total, shown: FIRST_ROWS });
    }

    const served = siteNames.map(() => 0);
    data.nearest.forEach((site, index) => {
      if (amounts[index] !== null) served[site] += weights ? weights[index] : 1;
    });
    const whom = (total) =>
      weights ? `${total.toLocaleString("en", { maximumFractionDigits: 1 })} by ${data.weighedBy}` : counted(total, "origin");
    const busiestFirst = [...sites].sort((a, b) => served[b.tag] - served[a.tag]);
    const siteRows = busiestFirst.map((site) => {
      const name = siteNames[site.tag];
      return item({ name, totals: `Nearest for ${whom(served[site.tag])}` }, () =>
        reveal(site, [name]),
      );
    });
    const labels = busiestFirst
      .slice(0, sites.length <= MAX_LABELS ? undefined : 0)
      .map((site) => ({ text: siteNames[site.tag], places: [placeOf(site)], gap: 8 }));
    const key = bands
      .filter(({ value }) => value)
      .map((band) => ({ ...band, style: { background: colourOf(band) } }));
    if (sites.length) {
      const value = data.siteCount.toLocaleString("en");
      key.push({ style: { border: `2px solid ${palette.ink}` }, name: "Destinations", value });
    }
    // A change opens on the greatest changes, since slight ones may lie all over the map.
    const changed = dots.filter(({ tag }) => bands[tag].isChange);
    const greatest = before ? greatestChanges(dots, data) : [];
    const everything = dots.length <= FEW_DOTS && sites.length <= FEW_DOTS ? [...dots, ...sites] : dots;
    const subject = greatest.length ? greatest : everything;
    show(
      map,
      data,
      extentOf(subject),
      heading(data.title, `${data.way}, ${data.travel}. ${data.summary}`),
      keySection(key),
      briefNotes(data),
      ...data.lists.map(originList),
      list(siteRows, { title: "Destinations", total: data.siteCount, shown: FIRST_ROWS }),
    );
    labelsLayer(labels).addTo(map);
    setSubject(map, subject);
    if (changed.length) StreetRouter.setWhole(map, StreetRouter.boundsOf(changed));
    const openTip = addPainted(map, "sr-dots", paint, describe);
  };
})();
