"""What the Overpass query asks for, and errors that come with HTTP 200."""

import re
from xml.etree.ElementTree import SubElement, tostring

import pytest
import shapely

from drawing import Drawing
from router import DownloadError, Router
from router.core.area import size_km2
from router.maps.overpass import query_for
from servers import reply, services_fixture  # noqa: F401

BOX = {"south": 49.998, "west": 10.001, "north": 49.9995, "east": 10.007}
TOWN = Drawing("p      q\n  a b\n\ns      r", {"ab": "name=High Street", "pqrsp": ""})
BUSY = "runtime error: open64: 0 Success /osm3s_osm_base Dispatcher_Client::request_read_and_idx::timeout."
NO_AREAS = "runtime error: open64: 2 No such file or directory /osm3s_areas Unix_Socket::7"


def error_page(reason):
    error = f'<p><strong style="color:#FF0000">Error</strong>: {reason} </p>'
    return reply(f'<?xml version="1.0"?>\n<html><body>\n{error}\n</body></html>')


def town_reply():
    """The boundary's way has no tags and comes last, as the query asks."""
    osm = TOWN.element()
    boundary = SubElement(osm, "relation", id="1")
    SubElement(boundary, "member", type="way", ref="2", role="outer")
    for key, value in {"type": "boundary", "boundary": "administrative", "name": "Exton"}.items():
        SubElement(boundary, "tag", k=key, v=value)
    osm.remove(outline := osm.find("way[@id='2']"))
    SubElement(osm, "way", id="2").extend(outline.findall("nd"))
    return reply(tostring(osm, "unicode"))


def test_an_error_page_with_status_200_keeps_its_reason(services, tmp_path):
    services.overpass.will(error_page(BUSY))
    with pytest.raises(DownloadError, match=re.escape(BUSY)):
        Router.from_bbox(**BOX)
    assert not list(tmp_path.rglob("*.osm.gz"))


def test_the_boundary_round_a_download_names_its_town(services):
    services.overpass.will(town_reply())
    city = Router.from_bbox(**BOX)
    assert "is_in(49.9987500,10.0040000)" in services.overpass.requests[0].fields["data"]
    assert city.geocode("High Street, Exton") == city.geocode("High Street")
    assert city.info()["streets_km"] == 0.2


def test_a_server_without_areas_is_asked_again_without_them(services):
    services.overpass.will(error_page(NO_AREAS), town_reply())
    assert Router.from_bbox(**BOX).info()["streets_km"] == 0.2
    assert ["is_in" in request.fields["data"] for request in services.overpass.requests] == [True, False]


@pytest.mark.parametrize("side", [0.01, 0.3, 0.449])
def test_the_memory_asked_for_is_enough_for_a_dense_town(side):
    area = shapely.box(0, 0, side, side)
    default, km2_in_default = 512 << 20, 1200
    asked = int(re.search(r"\[maxsize:(\d+)\]", query_for(area))[1])
    assert max(default, 1.5 * default * size_km2(area) / km2_in_default) <= asked < 1 << 31
