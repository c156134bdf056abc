// The page of a matrix, from the data of result.py. A time of -1 is no route.
(() => {
  const { bindTip, element, labelsLayer, notesSection, onScale, palette, showWhole } = StreetRouter;
  const { DOT, counted, heading, item, list, mark, scaleBar, show } = StreetRouter.many;
  const MAX_NAMED = 60;
  const METRES_PER_MILE = 1609.344;

  function time(seconds) {
    const minutes = Math.round(seconds / 60);
    if (seconds < 0) return "no route";
    if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
    return seconds < 60 ? `${seconds} s` : `${(seconds / 60).toFixed(1)} min`;
  }

  const distance = (metres, units) =>
    units === "imperial" ? `${(metres / METRES_PER_MILE).toFixed(1)} mi` : `${(metres / 1000).toFixed(1)} km`;
  const keyOf = ({ at, name, problem }) => `${at} ${name} ${problem}`;

  function summary({ origins, destinations, travel, noRouteCount }, stops) {
    const failed = stops.filter(({ problem }) => problem).length;
    const sentences = [
      `${counted(origins.length, "origin")}, ${counted(destinations.length, "destination")}, ${travel}.`,
      failed && `${counted(failed, "stop")} failed.`,
      noRouteCount && `${counted(noRouteCount, "pair")} ${noRouteCount === 1 ? "has" : "have"} no route.`,
      origins.length > 1 && "Choose an origin in the list.",
    ];
    return sentences.filter(Boolean).join(" ");
  }

  StreetRouter.showMatrix = (map, data) => {
    const { origins, destinations, seconds, metres } = data;
    let chosen = origins.findIndex(({ at }) => at);

    // An origin that is also a destination has one row, which shows the time to it, and one dot.
    const columnByKey = new Map(destinations.map((stop, column) => [keyOf(stop), column]));
    const columnOfOrigin = origins.map((stop) => columnByKey.get(keyOf(stop)));
    const originKeys = new Set(origins.map(keyOf));
    const otherColumns = [...destinations.keys()].filter(
      (column) => !originKeys.has(keyOf(destinations[column])),
    );
    const stops = [...origins, ...otherColumns.map((column) => destinations[column])];

    const originItems = origins.map((origin, row) => item(origin, () => choose(row)));
    const otherItems = otherColumns.map((column) => item(destinations[column], () => reveal(column)));
    const current = element("b", "sr-origin-name");
    const missed = element("small");
    const longest = element("span");

    const ring = { color: palette.route, weight: 2, radius: 12, fillOpacity: 0, className: "sr-origin" };
    const rings = origins.map(({ at, name }, row) => {
      if (!at) return null;
      // A tap on a destination asks for its time, so its ring must not make it the origin.
      const circle = L.circleMarker(at, { ...ring, interactive: columnOfOrigin[row] === undefined });
      return bindTip(circle, [name]).on("click", () => choose(row));
    });
    const dots = destinations.map(({ at, name, note }, column) => {
      if (!at) return null;
      const dot = L.circleMarker(at, {
        ...DOT,
        radius: 8,
        fillColor: palette.faint,
        className: "sr-destination",
      });
      return bindTip(dot, () => [name, tripText(column), note]);
    });

    function tripText(column) {
      if (chosen < 0) return "";
      if (columnOfOrigin[chosen] === column) return "The origin";
      const length =
        metres[chosen][column] >= 0 ? ` · ${distance(metres[chosen][column], map.options.units)}` : "";
      return `${time(seconds[chosen][column])}${length} from ${origins[chosen].name}`;
    }

    function reveal(column) {
      for (const dot of dots) dot?.closeTooltip();
      showWhole(map);
      dots[column].openTooltip();
    }

    function choose(index) {
      chosen = index;
      const times = seconds[index];
      const most = times.reduce((a, b) => Math.max(a, b), 1);
      function showTime(row, column) {
        row.querySelector(".sr-value").textContent = dots[column] ? time(times[column]) : "";
      }
      times.forEach((each, column) => {
        const fillColor = each < 0 ? palette.faint : onScale(palette.scales.heat, each / most);
        dots[column]?.setStyle({ fillColor }).closeTooltip();
      });
      columnOfOrigin.forEach((column, row) => {
        showTime(originItems[row], row === index ? undefined : column);
        rings[row]?.setStyle({ weight: row === index ? 6 : 2, stroke: row === index || !dots[column] });
      });
      otherColumns.forEach((column, row) => showTime(otherItems[row], column));
      current.textContent = `From ${origins[index].name}`;
      const missedCount = times.filter((each, column) => each < 0 && dots[column]).length;
      missed.textContent = missedCount ? ` No route to ${counted(missedCount, "destination")}, in grey.` : "";
      longest.textContent = time(most);
      mark(originItems, index);
    }

    const placed = stops.filter(({ at }) => at);
    const named = placed.length <= MAX_NAMED ? placed : [];
    const labels = named.map(({ at, name }) => ({
      text: name,
      places: [at],
      className: "sr-place",
      gap: 13,
    }));
    if (chosen >= 0) choose(chosen);
    show(
      map,
      data,
      [...rings, ...dots, labelsLayer(labels)].filter(Boolean),
      heading("Travel times", summary(data, stops)),
      element("div", "sr-current", current, missed, scaleBar(palette.scales.heat, "0", longest)),
      notesSection(data.notes),
      list(originItems, { title: otherItems.length ? "Origins" : "" }),
      list(otherItems, { title: "Destinations" }),
    );
    StreetRouter.setSubject(
      map,
      placed.map(({ at }) => StreetRouter.dotAt(at)),
    );
  };
})();
