"""The keys of a profile. None has a default here: profiles/desktop.toml gives them all."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from signloop.firmware_config.source_names import camera_kind

DepthMode = Literal["nfov", "nfov-binned", "wfov", "wfov-binned"]
Stage = Literal["frame-events", "provisional-words", "second-choices"]
# The kernel's interrupt threads run at 50, and the camera's frames come through them.
HIGHEST_PRIORITY = 49


def _file(value: object, info: ValidationInfo) -> Path | None:
    """TOML has no null, so an empty string is no file. A relative path starts from the profile's folder."""
    if not isinstance(value, str) or not value.isprintable():
        raise ValueError("it should be a path in quotes. Put one with backslashes in single quotes")
    assert info.context is not None
    return info.context["folder"] / os.path.expanduser(value) if value else None


def _source(value: object, info: ValidationInfo) -> str:
    if type(value) in (int, str) and (kind := camera_kind(str(value))):
        return str(value) if kind in ("rtsp", "webcam") else str(value).lower()
    if "://" in str(value) or (path := _file(value, info)) is None:
        raise ValueError("it should be kinect, realsense, csi, ros, an rtsp:// address, a camera's number or a path")
    return str(path)


def _tuple(value: object) -> tuple[object, ...]:
    if not isinstance(value, list):
        raise ValueError("it should be a list in square brackets")
    return tuple(value)


def _like(pattern: str, description: str) -> AfterValidator:
    """pydantic's own message would be the regular expression."""

    def checked(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"it should be {description}")
        return value

    return AfterValidator(checked)


def _language_tag(value: str) -> str:
    """A locale's name, such as de_DE.UTF-8, as the tag that browsers take."""
    return value.partition(".")[0].replace("_", "-")


File = Annotated[Path | None, BeforeValidator(_file)]
_Words = Annotated[str, Field(max_length=200), _like(r"(?s).*\S.*", "more than spaces")]
_Host = Annotated[str, _like(r"[A-Za-z0-9.-]{1,253}", "a name such as lobby.example, with no port")]
_Language = Annotated[
    str,
    AfterValidator(_language_tag),
    _like(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{1,8}){0,3}", "a language's code, such as de, pt-BR or zh_CN"),
]
_Voice = Annotated[
    str,
    AfterValidator(_language_tag),
    _like(r"([A-Za-z][A-Za-z0-9+-]{0,60})?", "a language from `espeak-ng --voices`, such as de"),
]

_ROS_NAME = "[A-Za-z_][A-Za-z0-9_]{0,60}"
_TOPIC = f"/?{_ROS_NAME}(/{_ROS_NAME}){{0,9}}"


def _topic(name: str) -> str:
    if not re.fullmatch(f"({_TOPIC})?", name):
        raise ValueError("it should be a ROS topic's name, such as /camera/image_raw")
    return name


_Topic = Annotated[str, AfterValidator(_topic)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Camera(Table):
    source: Annotated[str, BeforeValidator(_source)]
    depth_mode: DepthMode
    kinect_library: File
    sdk_joints: bool
    mirror: bool
    wait: bool
    colour_topic: _Topic
    depth_topic: _Topic


class Loop(Table):
    budget_ms: float = Field(ge=0, le=1000)
    shed: Annotated[tuple[Stage, ...], BeforeValidator(_tuple)]

    @field_validator("budget_ms")
    @classmethod
    def _is_no_seconds(cls, budget_ms: float) -> float:
        if 0 < budget_ms < 1:
            raise ValueError("it should be at least 1 millisecond, or 0 for the frame period")
        return budget_ms

    @field_validator("shed")
    @classmethod
    def _has_no_repeats(cls, shed: tuple[Stage, ...]) -> tuple[Stage, ...]:
        if len(set(shed)) < len(shed):
            raise ValueError("it should name each stage only once")
        return shed


class Idle(Table):
    enabled: bool
    # The final result on a sentence whose signer vanished takes up to 3 s.
    after_s: float = Field(ge=3, le=86_400)
    fps: float = Field(ge=0.5, le=30)


class Cpu(Table):
    cores: Annotated[tuple[Annotated[int, Field(ge=0, le=1023)], ...], BeforeValidator(_tuple)]
    realtime_priority: int = Field(ge=0, le=HIGHEST_PRIORITY)


class Jetson(Table):
    power_mode: Annotated[str | None, BeforeValidator(lambda name: None if name == "" else name)]
    hot_c: float = Field(ge=30, le=120)
    cool_c: float = Field(ge=20, le=120)
    hot_fps: float = Field(ge=10, le=30)

    @field_validator("cool_c")
    @classmethod
    def _is_below_hot(cls, cool_c: float, info: ValidationInfo) -> float:
        if cool_c >= info.data.get("hot_c", float("inf")):
            raise ValueError(f"it should be below hot_c, which is {info.data['hot_c']:g}")
        return cool_c


class Commands(Table):
    arm: str
    stop: Annotated[tuple[_Words, ...], BeforeValidator(_tuple)]
    hold_s: float = Field(ge=0.1, le=5)
    arm_hold_s: float = Field(ge=0.1, le=5)
    unarmed_hold_s: float = Field(ge=0, le=5)
    armed_s: float = Field(ge=1, le=3600)
    min_confidence: float = Field(ge=0, le=1)
    stop_confidence: float = Field(ge=0.5, le=0.9)
    gestures: dict[_Words, _Words]
    sentences: dict[_Words, _Words]
    arm_signal: str
    stop_signals: Annotated[tuple[_Words, ...], BeforeValidator(_tuple)]
    signals: dict[_Words, _Words]
    targets: dict[_Words, Literal["pointed", "operator"]]
    steered: Annotated[tuple[_Words, ...], BeforeValidator(_tuple)]
    find_people: bool

    @model_validator(mode="after")
    def _is_plain(self) -> "Commands":
        gestures, signals, said = (
            [" ".join(name.casefold().split()) for name in names if name]
            for names in (
                (self.arm, *self.stop, *self.gestures),
                (self.arm_signal, *self.stop_signals, *self.signals),
                self.sentences,
            )
        )
        if twice := [name for names in (gestures, signals, said) for name in names if names.count(name) > 1]:
            raise ValueError(f"it should give '{twice[0]}' only one use")
        if "none" in gestures + signals:
            raise ValueError("it should give 'none' no use, since that is no gesture")
        return self


class Mount(Table):
    position_m: Annotated[tuple[float, ...], BeforeValidator(_tuple)]
    pitch_deg: float = Field(ge=-90, le=90)
    yaw_deg: float = Field(ge=-180, le=180)
    roll_deg: float = Field(ge=-180, le=180)
    fov_deg: float = Field(ge=10, le=170)

    @field_validator("position_m")
    @classmethod
    def _is_on_a_vehicle(cls, position_m: tuple[float, ...]) -> tuple[float, ...]:
        if len(position_m) != 3 or max(map(abs, position_m)) > 20 or position_m[2] < 0:
            raise ValueError("it should be [forward, left, up] in metres, each within 20, and above the ground")
        return position_m


class Fingerspelling(Table):
    names: File


class Sinks(Table):
    stdout: bool
    file: File
    file_mb: float = Field(ge=0.1, le=1e6)
    file_keeps: Literal["results", "all"]

    @field_validator("file")
    @classmethod
    def _is_a_log(cls, file: Path | None) -> Path | None:
        # The file is appended to, renamed and at last deleted, which must not happen to one of another kind.
        if file is not None and file.suffix != ".jsonl":
            raise ValueError("its name should end in .jsonl")
        return file


class Kiosk(Table):
    serve: str = Field(max_length=300)
    token_file: File
    hosts: Annotated[tuple[_Host, ...], BeforeValidator(_tuple)]
    cert_file: File
    key_file: File
    event_clients: int = Field(ge=0, le=64)
    phrases: File
    language: _Language
    voice: _Voice
    speech_model: File
    clear_after_s: float = Field(ge=1, le=60)
    quiet_s: float = Field(ge=20, le=3600)
    journal_sentences: bool
    folder: File
    dataset: File
    train_effort: float = Field(ge=0.01, le=100)


class Mqtt(Table):
    host: str = Field(max_length=253)
    port: int = Field(ge=1, le=65_535)
    tls: bool
    ca_file: File
    cert_file: File
    key_file: File
    username: str = Field(max_length=200)
    password_file: File
    topic: _Words
    device: str = Field(max_length=200)
    queue: File
    queue_mb: float = Field(ge=0.1, le=1000)


class Ros(Table):
    publish: bool
    node: str = Field(pattern=f"^{_ROS_NAME}$")
    twist_topic: _Topic = Field(min_length=1)
    stamped: bool
    frame_id: _Words
    steering_rad_s: float = Field(ge=0, le=10)
    twists: dict[_Words, Annotated[tuple[float, ...], BeforeValidator(_tuple)]]

    @field_validator("twists")
    @classmethod
    def _are_velocities(cls, twists: dict[str, tuple[float, ...]]) -> dict[str, tuple[float, ...]]:
        if any(len(twist) != 2 or max(map(abs, twist)) > 10 for twist in twists.values()):
            raise ValueError("each should be [metres a second forward, radians a second to the left], both within 10")
        return twists


class Profile(Table):
    format_version: Literal[1]
    backend: str
    threads: int = Field(ge=1, le=64)
    camera: Camera
    loop: Loop
    idle: Idle
    cpu: Cpu
    jetson: Jetson
    commands: Commands
    mount: Mount
    fingerspelling: Fingerspelling
    sinks: Sinks
    kiosk: Kiosk
    mqtt: Mqtt
    ros: Ros
