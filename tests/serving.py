"""A real server on loopback, in a thread of the test."""

import json
import threading
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from router.server import create_app, running


@contextmanager
def serving(*cities, **options):
    """Yield the base URL of a server of these maps."""
    server = running.Server(create_app(cities, **options))
    with running.listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def fetch(url, method="GET", **headers):
    """Return the reply, whatever its status."""
    try:
        return urlopen(Request(url, headers=headers, method=method), timeout=60)
    except HTTPError as reply:
        return reply


def get(url):
    """Return a reply's JSON, having checked that its status goes with its code."""
    with fetch(url) as reply:
        content = json.load(reply)
        assert reply.status == (200 if content.get("code", "Ok") == "Ok" else 400), content
        return content
