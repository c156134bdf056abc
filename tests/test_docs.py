"""Every example in the README and the docs runs, and every link between them leads somewhere."""

import json
import re
import shlex
import shutil
from pathlib import Path

import osmium
import pytest
import shapely
from distributed import LocalCluster

from command import run
from router import Router
from router.maps.opening import SAMPLE
from router.server import running
from servers import house, match, reply, services_fixture  # noqa: F401
from serving import get, serving
from terrain import ramp, write_raster

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BOX = shapely.geometry.mapping(shapely.box(24.93, 60.16, 24.96, 60.18))
PLACES = "name,address\nDepot,Bulevardi 14\nShop,Unioninkatu 45\nCafe,Annankatu 1\n"
FILES = {
    **dict.fromkeys(("stops.csv", "depots.csv", "customers.csv", "orders.csv"), PLACES),
    "vehicles.csv": "id,start\nVan,Bulevardi 14\n",
    "trips.csv": "from,to\nBulevardi 14,Unioninkatu 45\n",
    "city.geojson": json.dumps(BOX),
    "grid.geojson": json.dumps({"type": "Feature", "geometry": BOX, "properties": {"people": 90}}),
}


def blocks(page, *languages):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [code for language, code in fenced if language in languages]


def commands(page):
    """Leave out synopses, which have their options in brackets."""
    lines = (line.removeprefix("scripts/") for block in blocks(page, "", "sh") for line in block.splitlines())
    return [
        shlex.split(line, comments=True)[1:]
        for line in lines
        if line.startswith("router ") and "[" not in line
    ]


@pytest.fixture(scope="module")
def sample_xml(tmp_path_factory):
    path = tmp_path_factory.mktemp("docs") / "sample.osm"
    with osmium.SimpleWriter(path) as writer:
        osmium.apply(SAMPLE, writer)
    return path.read_text(encoding="utf-8")


@pytest.fixture
def _readers_folder(tmp_path, monkeypatch, services, sample_xml):
    """Work among the files that the examples name, with services on loopback that know Helsinki."""
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text, encoding="utf-8")
    shutil.copy(SAMPLE, "finland.osm.pbf")
    write_raster("heights.tif", ramp, origin=(60.17, 24.92))
    known = {
        "Helsinki": match(60.17, 24.94, "Helsinki", ("boundary", "administrative"), geojson=BOX),
        "Bulevardi 14, Helsinki": house(60.1652, 24.9385, "Bulevardi", "14"),
        "Unioninkatu 45, Helsinki": house(60.1745, 24.9505, "Unioninkatu", "45"),
    }
    services.nominatim.will(lambda handler: reply([known[handler.server.requests[-1].fields["q"]]])(handler))
    services.overpass.will(reply(sample_xml))


@pytest.mark.slow
@pytest.mark.usefixtures("_readers_folder")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_a_pages_python_runs_from_top_to_bottom(page):
    names = {"__name__": "__main__"}
    for code in blocks(page, "python"):
        exec(code, names)
    assert "Router" in names or "astar" in names


@pytest.mark.slow
@pytest.mark.usefixtures("_readers_folder")
@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_a_pages_commands_run(page, monkeypatch):
    monkeypatch.setattr(
        running, "until_stopped", lambda _, serving: serving.close()
    )  # all but the endless part
    for words in commands(page):
        if "--scheduler" in words:
            with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
                words[words.index("--scheduler") + 1] = cluster.scheduler_address
                outcome = run(*words)
        else:
            outcome = run(*words, *["--port", "0"] * (words[0] == "serve"))
        assert not outcome.status, (words, outcome.err)


def test_no_recipe_is_over_fifteen_lines():
    recipes = blocks(ROOT / "docs" / "recipes.md", "python")
    assert max(len(code.splitlines()) for code in recipes) <= 15


def test_the_servers_paths_answer():
    paths = re.findall(
        r"^\| `(/\S+)`", (ROOT / "docs" / "server.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    with serving(Router.sample()) as url:
        assert {get(url + path).get("code", "Ok") for path in paths} == {"Ok"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
