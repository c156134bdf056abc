"""A tour's map and files: numbered stops, the user's names, and room among many."""

import json
from itertools import combinations

import numpy as np
import pytest

from browser import DESKTOP, PHONE, THE_MAP, opened
from command import run
from router import InputError

STOPS = [(60.1699, 24.9384), (60.166, 24.95), (60.17, 24.945), (60.165, 24.94)]
NAMES = ["Depot", "<img src=x> {{7*7}}", "Café", "School"]


def test_the_map_numbers_and_names_stops_as_the_command_does(browser, tmp_path):
    rows = [f"{name},{lat},{lon}" for name, (lat, lon) in zip(NAMES, STOPS, strict=True)]
    (tmp_path / "stops.csv").write_text("\n".join(["name,lat,lon", *rows]), "utf-8")
    out = run("tour", tmp_path / "stops.csv", "--sample", "-o", tmp_path / "tour.html").out
    numbers, names = zip(
        *(line.split(":")[0].split(maxsplit=1) for line in out.splitlines()[:5]), strict=True
    )
    assert numbers == ("1", "2", "3", "4", "1") and list(names[:4]) != NAMES
    with opened(browser, tmp_path / "tour.html") as page:
        assert page.title() == "Tour of 4 stops from Depot"
        for selector, expected in {
            ".sr-stop .sr-badge": numbers[:4],
            ".sr-label": names[:4],
            ".sr-stops .sr-badge": numbers,
            ".sr-name": names,
            ".sr-step .sr-badge": numbers[1:],
        }.items():
            assert page.locator(selector).all_text_contents() == list(expected)
        assert "Arrive at Café" in page.locator(".sr-steps").text_content()
        assert page.locator(".sr-end, img").count() == 0


def test_a_tour_that_ends_elsewhere_marks_its_end(sample, browser, tmp_path):
    sample.tour(STOPS, round_trip=False).save(tmp_path / "tour.html")
    with opened(browser, tmp_path / "tour.html") as page:
        assert page.locator(".sr-stop .sr-end").all_text_contents() == ["4"]


def test_many_stops_in_one_place_share_a_small_marker(sample, browser, tmp_path):
    sample.tour([STOPS[0], *[STOPS[1]] * 6]).save(tmp_path / "tour.html")
    with opened(browser, tmp_path / "tour.html") as page:
        assert page.locator(".sr-badges").all_text_contents() == ["1", "2+5"]


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_crowded_stops_keep_apart_and_a_chosen_one_is_named(sample, browser, tmp_path, size):
    stops = np.random.default_rng(0).uniform((60.165, 24.937), (60.172, 24.95), (120, 2))
    tour = sample.tour(stops)
    tour.save(tmp_path / "tour.html", names=[f"Shop {position}" for position in range(len(stops))])
    with opened(browser, tmp_path / "tour.html", size) as page:
        boxes = page.locator(".sr-badges:visible, .sr-label:visible").evaluate_all(
            "(nodes) => nodes.map((node) => node.getBoundingClientRect().toJSON())"
        )
        assert page.locator(".sr-stop").count() == len(stops)
        assert len(boxes) > 10
        for a, b in combinations(boxes, 2):
            assert max(a["left"], b["left"]) >= min(a["right"], b["right"]) or max(a["top"], b["top"]) >= min(
                a["bottom"], b["bottom"]
            )
        assert page.locator(".sr-steps summary").bounding_box()["y"] < size[1]

        visit = int(page.locator(".sr-stop .sr-badge").last.text_content()) - 1
        page.locator(".sr-name").nth(visit).click()
        page.wait_for_function(f"{THE_MAP}.getZoom() === 17 && !{THE_MAP}._animatingZoom")
        label = page.locator(".sr-picked .sr-label:visible")
        assert label.all_inner_texts() == [f"Shop {tour.order[visit]}"]


def test_files_carry_the_names(sample, tmp_path):
    tour = sample.tour(STOPS)
    tour.save(tmp_path / "tour.geojson", names=NAMES)
    points = json.loads((tmp_path / "tour.geojson").read_text())["features"][1:]
    names = [point["properties"]["label"].split(":")[0] for point in points]
    assert names == [NAMES[position] for position in [*tour.order, 0]]
    tour.save(tmp_path / "tour.gpx", names=NAMES)
    assert "<name>Café: " in (tmp_path / "tour.gpx").read_text("utf-8")
    assert "Depot" not in tour.stops[0].label


@pytest.mark.parametrize("names", [NAMES[:3], "abcd"])
def test_each_stop_needs_a_name(sample, names):
    with pytest.raises(InputError, match="each of the 4 stops"):
        sample.tour(STOPS).map(names=names)
