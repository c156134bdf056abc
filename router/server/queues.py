"""Threads that work on requests, away from the loop that reads them."""

import asyncio
import contextvars
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from router.core.progress import progress_after
from router.core.threads import thread_count
from router.server.replies import json_reply

CLIENT_LEFT = 499  # nginx's status for a reply that nobody reads


class Queue:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(thread_count(None))

    def reply(self, work: Callable[[], Any]) -> "asyncio.Future[Response]":
        """Reply with the result of the work, as JSON. It runs with the server's settings, such as units."""
        return asyncio.wrap_future(self._threads.submit(contextvars.copy_context().run, _quietly, work))

    async def reply_if_awaited(self, request: Request, work: Callable[[], Any]) -> Response:
        """As `reply`, but drop the work if the client leaves before its turn.

        Otherwise a client that gives up and tries again would lengthen the queue with each try.
        """
        reply, departure = self.reply(work), asyncio.ensure_future(_departure(request))
        try:
            await asyncio.wait((reply, departure), return_when=asyncio.FIRST_COMPLETED)
            return reply.result() if reply.done() else Response(status_code=CLIENT_LEFT)
        finally:
            reply.cancel()
            departure.cancel()


def _quietly(work: Callable[[], Any]) -> Response:
    with progress_after(math.inf):
        return json_reply(work())


async def _departure(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
