"""What a request that changes something may hold."""

from typing import Annotated, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request

MOST_BODY_BYTES = 8 * 1024
MOST_REPLY_CHARS = 500


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class Reply(RequestBody):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MOST_REPLY_CHARS)]


class Choice(RequestBody):
    question: int
    choice: int


class Recording(RequestBody):
    signs: list[str] = Field(max_length=50)
    person: str = ""
    takes: int = Field(8, ge=1, le=50)
    countdown_s: float = Field(3, ge=0, le=10)


class Take(RequestBody):
    file: str


AnyBody = TypeVar("AnyBody", bound=RequestBody)


async def parsed_body(request: Request, model: type[AnyBody]) -> AnyBody:
    """Only JSON is taken: no form can send it, nor another site's script, even in a browser that gives no Origin."""
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "Send JSON, with 'Content-Type: application/json'.")
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MOST_BODY_BYTES:
            raise HTTPException(413, f"The request is over {MOST_BODY_BYTES // 1024} KiB.")
    try:
        return model.model_validate_json(body or b"{}")
    except ValidationError as error:
        first = error.errors()[0]
        raise HTTPException(400, f"{'.'.join(map(str, first['loc'])) or 'The request'}: {first['msg']}.") from error
