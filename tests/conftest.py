"""What every test shares: a private cache, repeatable randomness, the sample, a browser, and no network."""

import contextlib
import io
import ipaddress
import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Set before router is imported. Maps are prepared afresh, but runs and subprocesses share compiled code.
_cache = tempfile.TemporaryDirectory(prefix="router-tests-", ignore_cleanup_errors=True)
os.environ["ROUTER_CACHE"] = _cache.name
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).resolve().parents[1] / "cache" / "kernels"))
# The guard below does not reach subprocesses, so the services are a closed port unless a test starts its own.
os.environ["ROUTER_ELEVATION_URL"] = "http://127.0.0.1:9"
os.environ["ROUTER_OVERPASS_URL"] = "http://127.0.0.1:9/api/interpreter"
os.environ["ROUTER_NOMINATIM_URL"] = "http://127.0.0.1:9"
os.environ["ROUTER_GEOFABRIK_URL"] = "http://127.0.0.1:9"
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "*"

settings.register_profile(
    "quick",
    max_examples=100,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=3000, derandomize=False)
settings.load_profile("quick")  # for the other: --hypothesis-profile=thorough

_refused = []


def is_local(address):
    """Tell whether a socket address stays on this machine, without looking any name up."""
    if not isinstance(address, tuple):  # a Unix socket's path
        return True
    host = os.fsdecode(address[0])
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _refuse_the_network(event, arguments):
    if event in ("socket.connect", "socket.sendto"):
        address = arguments[1]
    elif event == "socket.getaddrinfo" and arguments[0]:
        address = arguments[:2]
    else:
        return
    if not is_local(address):
        _refused.append(address)
        raise ConnectionRefusedError(f"Tests may not reach {address}.")


sys.addaudithook(_refuse_the_network)


def pytest_sessionstart():
    """Whichever test first needs a kernel would get this notice in its output."""
    from router.jit.cache import announce_compiling

    with contextlib.redirect_stderr(io.StringIO()):
        announce_compiling()


@pytest.hookimpl(tryfirst=True)  # before `-m` selects by the marks
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.browser)
        if sys.platform == "win32" and item.get_closest_marker("posix"):
            item.add_marker(pytest.mark.skip(reason="not for Windows"))


def pytest_unconfigure():
    _cache.cleanup()


@pytest.fixture(autouse=True)
def _stays_offline():
    """Fail a test that tried the network, even if the code under test swallowed the refusal."""
    yield
    tried, _refused[:] = list(_refused), []
    assert not tried, f"The test tried to reach {tried}."


@pytest.fixture(scope="session")
def sample():
    """Central Helsinki by car. It is shared, so a test that calls `prepare` opens its own."""
    from router import Router

    return Router.sample()


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium. A test that uses it is marked `browser`.

    It ends with the module, since no other event loop can run in this thread while Playwright's does.
    """
    from browser import chromium

    with chromium() as started:
        yield started
