"""What every request passes through: safety headers for browsers, and a check of the server's name."""

import logging
import re
import traceback
from collections.abc import Iterable
from urllib.parse import SplitResult, urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from router.core.errors import InputError
from router.server.replies import Refusal, error_reply

POLICY = b"default-src 'self'; img-src * data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
HEADERS = [(b"content-security-policy", POLICY), (b"x-content-type-options", b"nosniff")]

ANY = "*"
DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"(\*\.)?[a-z0-9_.-]+|\[[0-9a-f:.]+\]")


class Guard:
    """Adds HEADERS to every reply, and turns a failure into a 500 whose log quotes no request."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        try:
            await self.app(scope, receive, send_with_headers)
        except Exception as error:
            # An exception's message may quote the request, so only its kind and place are logged.
            where = "".join(traceback.format_tb(error.__traceback__))
            logging.getLogger("uvicorn.error").error("A request raised %s:\n%s", type(error).__name__, where)
            reply = error_reply(Refusal("InternalError", "The server failed. Its log says where."))
            await reply(scope, receive, send_with_headers)


def host_name(given: str) -> str:
    """Return the name in a host, with or without a port, or in a URL."""
    if given == ANY:
        return ANY
    if (found := _split(given)) is None:
        raise InputError(f"{given!r:.60} is not a host's name. Give one like maps.example.org, or *.")
    return found[0]


def origin(given: str) -> str:
    """Return a site's address as a browser sends it in the Origin header, since CORS needs an exact match."""
    if given in (ANY, "null"):  # the origin of a page that is opened from a file
        return given
    found = _split(given)
    if found is None or not found[1].scheme or ANY in found[0]:
        raise InputError(f"{given!r:.60} is not a site's address. Give one like https://example.org, or *.")
    name, url = found
    if url.port in (None, DEFAULT_PORTS.get(url.scheme)):
        return f"{url.scheme}://{name}"
    return f"{url.scheme}://{name}:{url.port}"


def _split(given: str) -> tuple[str, SplitResult] | None:
    """Return the host's name in ASCII and the parsed URL, or None if the text is not a valid host or URL."""
    try:
        url = urlsplit(given if "://" in given else f"//{given}")
        _ = url.port  # raises ValueError if the port is not valid
        name = url.hostname or ""
        name = f"[{name}]" if ":" in name else name.encode("idna").decode()
    except ValueError:
        return None
    return (name, url) if _HOST.fullmatch(name) else None


class Hosts:
    """The names that the server answers to."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(map(host_name, names))
        if "127.0.0.1" in self._names:
            # VROOM calls this machine 0.0.0.0. That is safe to allow, since DNS rebinding needs a name.
            self._names.add("0.0.0.0")
        self._endings = tuple(name.removeprefix(ANY) for name in self._names if name.startswith(ANY))

    def refuses(self, header: str) -> Refusal | None:
        """Return why a request with this Host header is not answered, if it is not."""
        name = re.sub(r":[0-9]*$", "", header.lower())
        if name in self._names or name.endswith(self._endings):
            return None
        message = f"The server does not answer to the name {name!r:.60}. Add it with --allow-host."
        return Refusal("InvalidHost", message)


class HostCheck:
    """Refuses a request whose Host header is not one of the `hosts`."""

    def __init__(self, app: ASGIApp, hosts: Hosts) -> None:
        self.app = app
        self._hosts = hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = scope["type"] == "http" and self._hosts.refuses(Headers(scope=scope).get("host", ""))
        await (error_reply(refusal) if refusal else self.app)(scope, receive, send)
