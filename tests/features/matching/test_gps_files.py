"""Traces in and matches out: files, the command, the page and OSRM's service."""

import csv
import gzip
import json
import pickle
import struct

import fitdecode.utils
import geopandas
import numpy as np
import pandas as pd
import pytest

from browser import opened
from command import run
from router import Input, InputError
from router.features.matching import gps_files
from serving import get, serving

START = pd.Timestamp("2027-01-11T08:00:00Z")


@pytest.fixture(scope="module")
def fixes(sample):
    return sample.route((60.1652, 24.9385), (60.1745, 24.9505)).coordinates[::4].round(7)


@pytest.fixture(scope="module")
def frame(fixes):
    times = START + pd.to_timedelta(10 * np.arange(len(fixes)), "s")
    return pd.DataFrame({"time": times, "lat": fixes[:, 0], "lon": fixes[:, 1]})


def gpx_of(frame, encoding="utf-8"):
    points = "".join(
        f'<trkpt lat="{lat}" lon="{lon}"><time>{time:%Y-%m-%dT%H:%M:%S}Z</time></trkpt>'
        for time, lat, lon in frame.itertuples(index=False)
    )
    return (
        f'<?xml version="1.0" encoding="{encoding}"?><gpx version="1.1" '
        f'xmlns="http://www.topografix.com/GPX/1/1"><trk><name>Töölö</name><trkseg>{points}</trkseg></trk></gpx>'
    ).encode(encoding)


def fit_of(frame):
    """A definition of the message "record" with a time and a position, then one such for each fix."""
    body = struct.pack("<BBBHB9B", 0x40, 0, 0, 20, 3, 253, 4, 0x86, 0, 4, 0x85, 1, 4, 0x85)
    for time, lat, lon in frame.itertuples(index=False):
        semicircles = (round(degrees * 2**31 / 180) for degrees in (lat, lon))
        body += struct.pack("<BIii", 0, int(time.timestamp()) - 631_065_600, *semicircles)
    whole = struct.pack("<BBHI4s", 12, 16, 100, len(body), b".FIT") + body
    return whole + struct.pack("<H", fitdecode.utils.compute_crc(whole))


def tcx_of(frame):
    points = "".join(
        f"<Trackpoint><Time>{time:%FT%T}.000Z</Time><Position><LatitudeDegrees>{lat}</LatitudeDegrees>"
        f"<LongitudeDegrees>{lon}</LongitudeDegrees></Position></Trackpoint><Trackpoint/>"
        for time, lat, lon in frame.itertuples(index=False)
    )
    return (
        '   <?xml version="1.0"?><TrainingCenterDatabase xmlns="garmin"><Activities><Activity>'
        f"<Lap><Track>{points}</Track></Lap></Activity></Activities></TrainingCenterDatabase>"
    ).encode()


FILES = {
    "ride.tcx": tcx_of,
    "ride.tcx.gz": lambda frame: gzip.compress(tcx_of(frame)),
    "ride.GPX.GZ": lambda frame: gzip.compress(gpx_of(frame)),
    "ride.fit.gz": lambda frame: gzip.compress(fit_of(frame)),
    "plain.gpx": gpx_of,
    "latin.GPX": lambda frame: gpx_of(frame, "iso-8859-1"),
    "wide.gpx": lambda frame: gpx_of(frame, "utf-16"),
    "ride.fit": fit_of,
    "plain.csv": lambda frame: frame.to_csv(index=False).encode(),
    "german.csv": lambda frame: frame.to_csv(index=False, sep=";", decimal=",").encode(),
    "unix.csv": lambda frame: frame.assign(time=[1000 * t.timestamp() for t in frame.time]).to_csv().encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file_gives_the_same_match(sample, frame, tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name](frame))
    found, expected = sample.match(tmp_path / name), sample.match(frame)
    assert found.routes[0].way_ids == expected.routes[0].way_ids
    assert found.routes[0].observed_s == 10 * (len(frame) - 1)
    assert found.to_gdf()["time"][0] == START


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.gpx", lambda _: b'<gpx><wpt lat="1" lon="2"/></gpx>', "no track, only waypoints"),
        ("a.gpx", lambda frame: gpx_of(frame)[:-40], "damaged"),
        ("a.gpx.gz", lambda frame: gzip.compress(gpx_of(frame))[:-40], "damaged"),
        ("a.tcx", lambda frame: tcx_of(frame[:0]), "no track"),
        ("a.fit", lambda frame: fit_of(frame[:0]), "no track"),
        ("a.fit", lambda frame: fit_of(frame)[:-40], "damaged"),
        ("a.csv", lambda _: b"a,b\n1,2\n", "lat and lon"),
        ("a.csv", lambda frame: frame.assign(trip=frame.index % 2).to_csv().encode(), "2 trips. Use matches"),
    ],
)
def test_a_file_without_one_track_is_refused(sample, frame, tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content(frame))
    with pytest.raises(InputError, match=words):
        sample.match(tmp_path / name)


def test_the_command_writes_each_format(sample, frame, tmp_path):
    pd.concat([frame.assign(trip="=1+1"), frame[:1].assign(trip="short")]).to_csv(tmp_path / "in.csv")
    expected = sample.match(frame)
    for suffix in ("csv", "gpx", "geojson", "gpkg"):
        outcome = run("match", tmp_path / "in.csv", "--sample", "-o", tmp_path / f"out.{suffix}")
        assert outcome.status == 0
        assert "Matched 1 of 2 trips" in outcome.out and "Trip short: A trace needs" in outcome.out
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()))
    assert (rows[0]["trip"], rows[0]["time"]) == ("'=1+1", "2027-01-11T08:00:00.000Z")
    for suffix in ("geojson", "gpkg"):
        edges = geopandas.read_file(tmp_path / f"out.{suffix}")
        assert len(edges) == len(rows)
        assert edges["distance_m"].sum() == pytest.approx(expected.distance_m)
    again = json.loads(run("match", tmp_path / "out.gpx", "--sample", "--json").out)["routes"][0]
    assert again["distance_m"] == pytest.approx(expected.distance_m, abs=1)
    assert again["observed_s"] == pytest.approx(expected.routes[0].observed_s)


def test_the_page_shows_speeds_and_what_is_left_out(sample, frame, tmp_path, browser):
    sample.match(frame.assign(lat=frame["lat"].mask(frame.index == 5, 61))).save(tmp_path / "match.html")
    with opened(browser, tmp_path / "match.html") as page:
        assert "Off the map" in page.inner_text(".sr-panel")
        assert "km/h" in page.inner_text(".sr-scale")
        assert len({line.get_attribute("stroke") for line in page.locator("path.sr-route").all()}) > 2
        page.click("text=Stretch 1")


def test_osrm_s_match_service(sample, fixes):
    points = [*fixes[:4], (61, 25), *fixes[4:9]]
    path = ";".join(f"{lon},{lat}" for lat, lon in points)
    times = ";".join(str(10 * index + 500 * (index > 6)) for index in range(10))
    with serving(sample) as base:
        url = f"{base}/match/v1/driving/{path}"
        reply = get(f"{url}?steps=true&annotations=true&overview=full&geometries=geojson")
        (matching,) = reply["matchings"]
        places = [point and point["waypoint_index"] for point in reply["tracepoints"]]
        assert places == [0, 1, 2, 3, None, 4, 5, 6, 7, 8]
        assert len(matching["legs"]) == 8
        assert matching["distance"] == pytest.approx(sample.match(points, accuracy_m=5).distance_m, abs=0.1)
        assert sum(leg["duration"] for leg in matching["legs"]) == pytest.approx(
            matching["duration"], abs=0.5
        )
        assert matching["geometry"]["coordinates"][0] == reply["tracepoints"][0]["location"]

        assert len(get(f"{url}?waypoints=0;9")["matchings"][0]["legs"]) == 1
        assert len(get(f"{url}?timestamps={times}")["matchings"]) == 2
        assert len(get(f"{url}?timestamps={times}&gaps=ignore")["matchings"]) == 1
        assert get(f"{url}?waypoints=0;4;9")["code"] == "NoMatch"
        assert get(f"{url}?timestamps=1;2")["code"] == "InvalidOptions"
        assert get(f"{base}/match/v1/driving/1,1;1.001,1")["code"] == "NoSegment"


@pytest.mark.parametrize(
    "form",
    ["%d.%m.%Y %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d-%b-%Y %H:%M:%S", "%Y/%m/%d %X"],
)
def test_dates_are_read_in_any_order_that_the_column_settles(sample, frame, form):
    days = {"early": pd.Timedelta(0), "late": pd.Timedelta(days=2)}  # the 11th and the 13th
    rows = pd.concat(
        frame.assign(trip=name, time=(frame.time + by).dt.strftime(form)) for name, by in days.items()
    )
    for table in (rows, rows.to_dict("records")):
        starts = [match._trace.times_s[0] for match in sample.matches(table).values()]
        assert starts == [(START + by).timestamp() for by in days.values()]


@pytest.mark.parametrize(
    ("cell", "words"),
    [("soon", "'soon' as a time"), ("03/04/2027 08:00", "either way round"), ("17", "several kinds")],
)
def test_a_bad_time_fails_its_own_trip_and_names_its_row(sample, frame, tmp_path, cell, words):
    rows = pd.concat([frame.assign(trip="good"), frame.assign(trip="bad")], ignore_index=True)
    rows["time"] = rows.time.astype(str).mask(rows.index == len(frame) + 2, cell)
    rows.to_csv(tmp_path / "in.csv")
    for table, row in ((rows, len(frame) + 3), (tmp_path / "in.csv", len(frame) + 4)):
        matches = sample.matches(table)
        assert list(matches.found) == ["good"]
        assert f"row {row}: " in str(matches["bad"]) and words in str(matches["bad"])
    with pytest.raises(InputError, match=f"row 3: .*{words}"):
        sample.match(rows[len(frame) :])
    with pytest.raises(InputError, match=rf"times\[2\]: .*{words}"):
        sample.match(frame, times=rows.time[len(frame) :])


@pytest.mark.parametrize("call", ["matches", "learn"])
def test_an_empty_table_is_called_empty(sample, frame, call):
    trips = pd.DataFrame(columns=["from", "to", "depart", "duration_s"])
    for table in ([], pd.DataFrame(), frame[:0], *[trips] * (call == "learn")):
        with pytest.raises(InputError, match="The table is empty"):
            getattr(sample, call)(table)


@pytest.mark.parametrize("form", ["%H:%M:%S", "%H:%M:%SZ", "%H:%M:%S+02:00", "%I:%M:%S %p"])
def test_times_of_day_need_no_date(sample, frame, form):
    assert sample.match(frame.assign(time=frame.time.dt.strftime(form)))._trace.times_s[1] == 8 * 3600 + 10


def test_a_trace_takes_the_options_of_any_table_and_is_not_overwritten(sample, frame, tmp_path):
    path = tmp_path / "ride.csv"
    frame.rename(columns={"lat": "Nörd", "lon": "Öst"}).to_csv(path, encoding="cp1252")
    found = sample.match(Input(path, lat="Nörd", lon="Öst", encoding="cp1252"))
    assert found.to_frame().equals(sample.match(frame).to_frame())
    assert pickle.loads(pickle.dumps(found)).as_dict() == found.as_dict()
    with pytest.raises(InputError, match="would overwrite"):
        found.save(path)


def test_seconds_that_may_have_thousands_are_refused(sample, frame):
    with pytest.raises(InputError, match="thousands or decimals"):
        sample.match(frame[["lat", "lon"]][:2], times=["900", "1,100"])


def test_times_that_count_days_are_refused_however_short_the_trips(sample, frame):
    rows = frame[:3].assign(trip=[1, 1, 2], time=[46400.3542, 46400.3543, 46400.6])
    with pytest.raises(InputError, match="count days"):
        sample.matches(rows)


def points_of(fixes, tag="trkpt", first_s=None):
    times = [
        "" if first_s is None else f"<time>{START + pd.Timedelta(seconds=first_s + 10 * row):%FT%TZ}</time>"
        for row in range(len(fixes))
    ]
    return "".join(
        f'<{tag} lat="{a}" lon="{b}">{time}</{tag}>' for (a, b), time in zip(fixes, times, strict=True)
    )


@pytest.mark.parametrize("between", ["</trkseg><trkseg>", "</trkseg></trk><trk><trkseg>"])
@pytest.mark.parametrize("starts_s", [(None, None), (0, 200), (0, 0), (500, 0)])
def test_no_travel_is_invented_between_tracks_or_segments(sample, fixes, tmp_path, between, starts_s):
    pieces = fixes[:10], fixes[-10:]
    body = between.join(points_of(each, first_s=at) for each, at in zip(pieces, starts_s, strict=True))
    (tmp_path / "a.gpx").write_text(f"<gpx><trk><trkseg>{body}</trkseg></trk></gpx>")
    found = sample.match(tmp_path / "a.gpx")
    assert len(found.routes) == 2 and not found.left_out
    assert found.distance_m == pytest.approx(sum(sample.match(each).distance_m for each in pieces), abs=5)


def test_tracks_that_meet_are_one_stretch(sample, fixes, tmp_path):
    body = "".join(f"<trk><trkseg>{points_of(each)}</trkseg></trk>" for each in (fixes[:11], fixes[10:]))
    (tmp_path / "a.gpx").write_text(f"<gpx>{body}</gpx>")
    assert len(sample.match(tmp_path / "a.gpx").routes) == 1


def test_a_garmin_route_keeps_its_shape(sample, fixes, tmp_path):
    shape = f'<extensions><g:RoutePointExtension xmlns:g="garmin">{points_of(fixes[1:-1], "g:rpt")}'
    first = points_of(fixes[:1], "rtept", 99).replace(
        "</rtept>", f"{shape}</g:RoutePointExtension></extensions></rtept>"
    )
    (tmp_path / "a.gpx").write_text(f"<gpx><rte>{first}{points_of(fixes[-1:], 'rtept', 0)}</rte></gpx>")
    assert np.array_equal(sample.match(tmp_path / "a.gpx").points, sample.match(fixes).points)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("start", "form"),
    [
        ("2027-01-11 21:58Z", "%T"),  # midnight in Helsinki
        ("2027-03-28 00:58Z", "%F %T"),  # the clocks go forward
        ("2027-10-31 00:58Z", "%F %T"),  # and back
    ],
)
def test_a_ride_runs_on_where_the_clock_jumps(sample, frame, start, form, order):
    times = (frame.time - START + pd.Timestamp(start)).dt.tz_convert("Europe/Helsinki")
    found = sample.match(frame.assign(time=times.dt.strftime(form))[::order])
    assert [route.observed_s for route in found.routes] == [10 * (len(frame) - 1)]
    assert found.distance_m == sample.match(frame).distance_m
    assert form == "%T" or found.to_frame()["time"][0] == pd.Timestamp(start)


@pytest.mark.parametrize("start", ["2027-03-28 02:58", "2027-03-28 03:58", "2027-10-31 03:58"])
def test_times_that_ignore_a_change_of_the_clocks_are_left_alone(sample, frame, start):
    found = sample.match(frame.assign(time=frame.time - START + pd.Timestamp(start)))
    assert [route.observed_s for route in found.routes] == [10 * (len(frame) - 1)]


def test_a_packed_file_is_held_to_the_limit_once_unpacked(sample, frame, tmp_path, monkeypatch):
    monkeypatch.setattr(gps_files, "MAX_FILE_BYTES", 10_000)
    (tmp_path / "a.gpx.gz").write_bytes(gzip.compress(gpx_of(frame).ljust(10_001)))
    with pytest.raises(InputError, match="over the limit"):
        sample.match(tmp_path / "a.gpx.gz")


def test_each_file_of_a_folder_is_a_trip_and_none_is_overwritten(sample, frame, tmp_path):
    (tmp_path / "a.gpx.gz").write_bytes(gzip.compress(gpx_of(frame)))
    (tmp_path / "b.fit").write_bytes(fit_of(frame))
    for name in ("bad.gpx", "._a.gpx.gz", "notes.txt"):
        (tmp_path / name).write_text("no track")
    matches = sample.matches(tmp_path)
    assert list(matches) == ["a.gpx.gz", "b.fit", "bad.gpx"]
    assert matches["a.gpx.gz"].distance_m == sample.match(frame).distance_m
    assert "damaged" in str(matches.problems["bad.gpx"])
    with pytest.raises(InputError, match="overwrite"):
        matches.save(tmp_path / "bad.gpx")


@pytest.mark.parametrize("as_table", [pd.DataFrame, lambda rows: rows.to_dict("records")])
def test_each_edge_keeps_the_other_columns_of_the_fix_before_it(sample, frame, as_table):
    trips = [frame.assign(trip=name, driver=name, number=frame.index, speed_kmh=-1) for name in "AB"]
    rows = sample.matches(as_table(pd.concat(trips)[::-1])).to_frame()
    assert rows["driver"].tolist() == rows["trip"].tolist()
    assert set(rows["fix_speed_kmh"]) == {-1} and rows["speed_kmh"].min() > 0
    middles_s = (rows["time"] - START).dt.total_seconds() + rows["observed_s"] / 2
    assert (rows["number"] - middles_s // 10).abs().max() <= 1


def test_fixes_off_the_map_lower_the_confidence(sample, frame):
    clean = sample.match(frame)
    strayed = frame.copy()
    strayed.loc[[5, 12], "lat"] = 61
    (route,) = sample.match(strayed).routes
    assert route.confidence == pytest.approx(clean.routes[0].confidence * (1 - 2 / len(frame)), abs=0.02)
    cut_short = frame.copy()
    cut_short.loc[[0, 1], "lat"] = 61
    assert sample.match(cut_short)._confidence == pytest.approx(1 - 2 / len(frame))
