"""Who may ask: the Host, the Origin, the token and the pace of each request are checked before any route sees it."""

import hashlib
import hmac
import json
import re
import socket
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from signloop.edge.core.errors import InputError
from signloop.edge.core.hosts import ip_address, is_loopback
from signloop.edge.kiosk.http.address import MAKE_TOKEN, TOKEN_VARIABLE, Address, read_token
from signloop.firmware_config.schema import Kiosk

PAGES = Path(__file__).parents[1] / "pages"
PAGE_FILES = {"/": "kiosk.html", "/operator": "operator.html"}
ASSETS, SIGN_IN = "/assets/", "/sign-in"
CHANGES_A_SECOND, CHANGES_AT_ONCE = 10, 30
# The longest that browsers keep one. Each visit to a page renews it.
_COOKIE_S = 400 * 86_400
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    # Neither images nor sentences may end up in the browser's cache.
    (b"cache-control", b"no-store"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


class Json(JSONResponse):
    def render(self, content: object) -> bytes:
        """With escapes, since a file's name in a message may not be UTF-8."""
        return json.dumps(content).encode()


def refusal(status: int, message: str) -> Response:
    return Json({"error": message}, status, {"Retry-After": "1"} if status in (429, 503) else None)


@dataclass(frozen=True)
class Rules:
    """`names` are what the device may be called, beside its loopback addresses."""

    token: str | None
    names: Collection[str]
    is_public: bool

    @classmethod
    def of(cls, address: Address, settings: Kiosk) -> "Rules":
        token, is_public = read_token(settings.token_file), not is_loopback(address.host)
        if token is None and (is_public or settings.hosts):
            cause = "an address other than loopback needs a token, since the pages show the camera"
            remedy = f"Put one in {TOKEN_VARIABLE}, or in a file that kiosk.token_file names. {MAKE_TOKEN}"
            raise InputError(address if is_public else "kiosk.hosts", cause, remedy)
        own = (address.host, socket.gethostname(), f"{socket.gethostname()}.local") if is_public else ()
        return cls(token, {name.lower() for name in (*own, *settings.hosts)}, is_public)

    def knows(self, host_header: str) -> bool:
        """Another site can point its own name at this device, but a number is nobody's name."""
        found = re.fullmatch(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9.-]+))(?::[0-9]{1,5})?", host_header)
        host = "" if found is None else found[1] or found[2]
        return is_loopback(host) or host in self.names or (self.is_public and ip_address(host) is not None)


class Guard:
    def __init__(self, app: ASGIApp, rules: Rules) -> None:
        self._app, self._rules = app, rules
        self._sign_in_page = (PAGES / "sign-in.html").read_bytes()
        # The browser keeps this in place of the token. It still holds after a restart.
        self._pass = hmac.new((rules.token or "").encode(), b"signloop kiosk", hashlib.sha256).hexdigest()
        # Cookies ignore the port, so two kiosks on one machine need two names.
        self._cookie = f"signloop-{hashlib.sha256(self._pass.encode()).hexdigest()[:4]}"
        self._allowance, self._counted_at = float(CHANGES_AT_ONCE), time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, headers = Request(scope), list(_HEADERS)
        answer = self._misdirected(request) or self._unauthorised(request, headers) or self._too_soon(request)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message = {**message, "headers": [*message.get("headers", ()), *headers]}
            await send(message)

        await (answer or self._app)(scope, receive, send_with_headers)

    def _misdirected(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._rules.knows(host):
            return refusal(403, "The device does not go by that name. Add it to kiosk.hosts in the profile.")
        # An <img> on another site sends no Origin. A link from there to a page is fine.
        is_linked = request.scope["path"] in PAGE_FILES and request.headers.get("sec-fetch-dest") == "document"
        is_own = is_linked or request.headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        if not is_own or (origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")):
            return refusal(403, "Only the device's own pages may ask for this.")
        return None

    def _unauthorised(self, request: Request, headers: list[tuple[bytes, bytes]]) -> Response | None:
        token, path = self._rules.token, request.scope["path"]
        if token is None or path.startswith(ASSETS):
            return None
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        linked = request.query_params.get("token", "") if path in PAGE_FILES else ""
        if not (
            (scheme.lower() == "bearer" and _same(bearer, token))
            or _same(linked, token)
            or _same(request.cookies.get(self._cookie, ""), self._pass)
        ):
            wanted = "This needs the token. Send it as 'Authorization: Bearer TOKEN'."
            answer = HTMLResponse(self._sign_in_page, 401) if path in PAGE_FILES else refusal(401, wanted)
            answer.headers["WWW-Authenticate"] = "Bearer"
            return answer
        if path in PAGE_FILES or path == SIGN_IN:
            cookie = f"{self._cookie}={self._pass}; Max-Age={_COOKIE_S}; Path=/; HttpOnly; SameSite=Lax"
            headers.append((b"set-cookie", cookie.encode()))
        # The token must not stay in the address bar of a public screen.
        return RedirectResponse(path, 303) if linked else None

    def _too_soon(self, request: Request) -> Response | None:
        if request.method in ("GET", "HEAD"):
            return None
        now = time.monotonic()
        self._allowance = min(self._allowance + (now - self._counted_at) * CHANGES_A_SECOND, CHANGES_AT_ONCE)
        self._counted_at = now
        if self._allowance < 1:
            return refusal(429, f"There were over {CHANGES_A_SECOND} changes a second. Try again.")
        self._allowance -= 1
        return None


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
