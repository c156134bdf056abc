"""What every request passes through: browsers' safety headers, and a log without users' data."""

import logging
import traceback

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from router.server.replies import Refusal, error_reply

POLICY = b"default-src 'self'; img-src * data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
HEADERS = [(b"content-security-policy", POLICY), (b"x-content-type-options", b"nosniff")]


class Guard:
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
            reply = error_reply(Refusal("InternalError", "The server failed. Its log says where."), 500)
            await reply(scope, receive, send_with_headers)
