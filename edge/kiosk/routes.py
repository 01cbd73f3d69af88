"""The routes. They run in the server's thread, so whatever draws, or waits for a disk or a program, goes to another."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from prometheus_client import generate_latest
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from signloop.edge.core.errors import InputError
from signloop.edge.core.events import CAMERA_LOST, Status
from signloop.edge.kiosk import metrics
from signloop.edge.kiosk.health import CHOSEN, READING
from signloop.edge.kiosk.http.access import ASSETS, PAGE_FILES, PAGES, SIGN_IN, Guard, Json, Rules, refusal
from signloop.edge.kiosk.http.bodies import AnyBody, Choice, Recording, Reply, RequestBody, Take, parsed_body
from signloop.edge.kiosk.state import KioskState
from signloop.edge.kiosk.visitor.live_image import FPS, SHED_FPS

_Endpoint = Callable[[Request], Awaitable[Response]]
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_DONE = 204
# A wait must be over before a server that is closing gives up on its requests.
_FRAME_POLL_S, _FRAME_WAIT_S = 0.02, 0.5


def build_app(state: KioskState, rules: Rules) -> ASGIApp:
    routes = [*_files(), *_for_programs(state), *_for_visitors(state), *_for_operators(state)]
    failures = dict.fromkeys((HTTPException, InputError, OSError, ClientDisconnect), _explain)
    app = Starlette(routes=routes, exception_handlers=failures)
    app.router.redirect_slashes = False
    return Guard(app, rules)


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, OSError):
        return refusal(507, f"{error}. Check the path, its permissions and the free space.")
    return refusal(409, str(error))


def _files() -> list[Route]:
    """The pages and their assets. They are read once, so that no path ever comes from a request."""

    def serving(file: Path) -> _Endpoint:
        content = file.read_bytes()

        async def endpoint(request: Request) -> Response:
            return Response(content, media_type=_MEDIA_TYPES[file.suffix])

        return endpoint

    assets = {ASSETS + file.name: file.name for file in PAGES.iterdir() if file.suffix in (".css", ".js", ".svg")}
    return [Route(path, serving(PAGES / name)) for path, name in (PAGE_FILES | assets).items()]


def _for_programs(state: KioskState) -> list[Route]:
    async def healthz(request: Request) -> Response:
        summary = state.health.summary()
        return Json(summary, 200 if summary["status"] in READING else 503)

    async def exposition(request: Request) -> Response:
        return Response(generate_latest(metrics.Metrics(state)), media_type=metrics.CONTENT_TYPE)

    return [
        Route("/events", state.listeners, methods=["GET"]),
        Route("/healthz", healthz),
        Route("/metrics", exposition),
    ]


def _for_visitors(state: KioskState) -> list[Route]:
    async def settings(request: Request) -> Response:
        return Json(state.settings())

    async def image(request: Request) -> Response:
        """The next live image. A page asks again once it has shown one, so a slow page gets fewer, never old ones."""
        fps = SHED_FPS if state.health.is_strained else FPS
        await asyncio.sleep(state.image.wait_s(fps))
        until = time.monotonic() + _FRAME_WAIT_S
        while (tick := state.presence.newest()) is None or state.image.is_stale(tick, fps):
            if time.monotonic() > until:
                break
            await asyncio.sleep(_FRAME_POLL_S)
        if tick is None or state.health.has(CAMERA_LOST):
            return Response(status_code=_DONE)
        return Response(await run_in_threadpool(state.image.of, tick, fps), media_type="image/jpeg")

    async def speech(request: Request) -> Response:
        if state.voice is None or (text := state.conversation.signed(request.path_params["turn"])) is None:
            raise HTTPException(404, "Only a sentence that is on the screen is spoken, and only with kiosk.voice.")
        return Response(await run_in_threadpool(state.voice.say, text), media_type="audio/wav")

    def choose(body: Choice) -> None:
        glosses = state.conversation.choose(body.question, body.choice, time.monotonic())
        # A status and no sentence, so that a tap can never become a command.
        state.report(Status(CHOSEN, " ".join(glosses)))

    return [
        Route("/screen", state.screens, methods=["GET"]),
        Route("/settings", settings),
        Route("/picture.jpg", image),
        Route("/speech/{turn:int}.wav", speech),
        _change(SIGN_IN, RequestBody, lambda body: None),
        _change("/choose", Choice, choose, state.show),
        _change("/reply", Reply, lambda body: state.conversation.reply(body.text, time.monotonic()), state.show),
        _change("/clear", RequestBody, lambda body: state.conversation.clear(), state.show),
    ]


def _for_operators(state: KioskState) -> list[Route]:
    enrolment = state.enrolment

    async def overview(request: Request) -> Response:
        packs = [{"name": pack.name, "kind": pack.manifest.kind} for pack in enrolment.packs.switch.packs]
        clients = {"events": len(state.listeners), "pages": len(state.screens)}
        teaching = await run_in_threadpool(enrolment.report)
        return Json(state.health.report() | {"packs": packs, "clients": clients, "teaching": teaching})

    def film(request: Request) -> Response:
        return Response(enrolment.film(request.query_params.get("file", "")), media_type="image/jpeg")

    def download(request: Request) -> Response:
        headers = {"Content-Disposition": 'attachment; filename="takes.zip"'}
        return StreamingResponse(enrolment.take_store.zipped(), headers=headers, media_type="application/zip")

    def record(body: Recording) -> None:
        enrolment.record(body.signs, body.person, body.takes, body.countdown_s)

    return [
        Route("/operator/state", overview),
        Route("/operator/take.jpg", film),
        Route("/operator/takes.zip", download),
        _change("/operator/record", Recording, record),
        _change("/operator/stop-recording", RequestBody, lambda body: enrolment.recorder.stop()),
        _change("/operator/discard", Take, lambda body: enrolment.discard(body.file)),
        _change("/operator/train", RequestBody, lambda body: enrolment.train()),
        _change("/operator/stop-training", RequestBody, lambda body: enrolment.trainer.stop()),
        _change("/operator/switch", RequestBody, lambda body: enrolment.switch()),
        _change("/operator/switch-back", RequestBody, lambda body: enrolment.packs.go_back()),
    ]


def _change(
    path: str, model: type[AnyBody], act: Callable[[AnyBody], None], show: Callable[[], None] | None = None
) -> Route:
    """A POST route. With `show`, `act` changes the conversation, so it runs in the server's thread, which owns that."""

    async def endpoint(request: Request) -> Response:
        body = await parsed_body(request, model)
        if show is None:
            await run_in_threadpool(act, body)
        else:
            act(body)
            show()
        return Response(status_code=_DONE)

    return Route(path, endpoint, methods=["POST"])
