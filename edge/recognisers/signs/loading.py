"""From a pack to a recogniser that is ready for its first frame."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import ValidationError

from signloop.edge.backends import load_networks
from signloop.edge.core.clip import Clip
from signloop.edge.core.errors import InputError
from signloop.edge.formats.pack import MANIFEST, Pack
from signloop.edge.formats.settings.signs import SignSettings
from signloop.edge.formats.signer import load_signer
from signloop.edge.recognisers.handshape.crops import CROP_PX, crop_input
from signloop.edge.recognisers.setup import Setup
from signloop.edge.recognisers.signs.contest.decoder import check_contest_pack
from signloop.edge.recognisers.signs.encoder import ENCODER, Encoder
from signloop.edge.recognisers.signs.features import (
    FIRST_WORD,
    HOP_STEPS,
    STRIDE,
    WINDOW_STEPS,
    WORD_ROWS,
    WORD_SLOTS,
    WORD_STATES,
    feature_widths,
)
from signloop.edge.recognisers.signs.grammar import read_sentences
from signloop.edge.recognisers.signs.model import FRAMES, SHAPES, SUMMARY, WORDS, SignModel
from signloop.edge.recognisers.signs.recogniser import SignRecogniser
from signloop.edge.recognisers.signs.tracks import AT_REST, CROP_FEATURES, LANDMARKS, STEP_HZ, PoseLayout
from signloop.edge.recognisers.signs.vocabulary import load_vocabulary

TextFile = str | os.PathLike[str]


def adjusted(
    settings: SignSettings,
    labels: Sequence[str],
    *,
    sentences: TextFile | None = None,
    only_sentences: TextFile | None = None,
    cutter: str | None = None,
    min_confidence: float | None = None,
) -> SignSettings:
    """`settings` with the user's choices."""
    if sentences is not None and only_sentences is not None:
        raise InputError(
            sentences, "extra sentences were given beside the only allowed ones", "Give one of the two files."
        )
    chosen: dict[str, object] = {"cutter": cutter, "min_confidence": min_confidence}
    if sentences is not None:
        chosen["sentences"] = tuple(dict.fromkeys(settings.sentences + read_sentences(sentences, labels)))
    if only_sentences is not None:
        chosen |= {"sentences": read_sentences(only_sentences, labels), "only_sentences": True}
    try:
        return SignSettings.model_validate(dict(settings) | {k: v for k, v in chosen.items() if v is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]} {first['input']!r}", first["msg"], "Give such a value.") from error


def load(pack: Pack, setup: Setup) -> SignRecogniser:
    options, draw = setup.options, setup.draw
    settings = adjusted(
        pack.signs,
        pack.labels,
        sentences=options.sentences,
        only_sentences=options.only_sentences,
        cutter=options.cutter,
        min_confidence=options.min_confidence,
    )
    signs = load_recogniser(pack, setup.backend, settings)
    if draw is not None:
        signs.on_boundaries = lambda times: draw({"type": "boundaries", "boundaries": times.tolist()})
    if options.signer is not None:
        calibration = load_signer(options.signer)
        if calibration.dims != signs.model.layout.dims:
            cause = f"it was measured in {calibration.dims}-D, and the pack '{pack.name}' does not read that"
            raise InputError(options.signer, cause, "Calibrate with the source that you run on.")
        signs.calibrate(calibration)
    return signs


def load_recogniser(pack: Pack, backend: str = "auto", settings: SignSettings | None = None) -> SignRecogniser:
    manifest = pack.manifest
    vocabulary = None if pack.signs.encoder is None else load_vocabulary(pack)
    if pack.signs.contest is not None:
        check_contest_pack(pack)
    elif vocabulary is None:
        _check_shapes(pack)
    networks = load_networks(pack, backend)
    model = SignModel(manifest.labels, manifest.inputs, settings or pack.signs, networks, vocabulary)
    recogniser = SignRecogniser(model)
    recogniser.read(_rehearsal(model.layout))
    return recogniser


def load_encoder(pack: Pack, backend: str = "auto") -> Encoder:
    projection, settings = load_vocabulary(pack).projection, pack.signs.encoder
    assert settings is not None
    return Encoder(load_networks(pack, backend)[ENCODER], projection, settings.reads_body)


def _check_shapes(pack: Pack) -> None:
    has_crops = pack.signs.hand_shape != "off"
    step_width, slot_width = feature_widths(PoseLayout(pack.manifest.inputs, has_crops))
    words = len(pack.labels)
    wanted: dict[str, tuple[tuple[int, ...], ...]] = {
        FRAMES: ((2, WINDOW_STEPS, step_width), (2, HOP_STEPS // STRIDE, FIRST_WORD + words * WORD_STATES + 1)),
        WORDS: ((1, WORD_ROWS, slot_width), (1, FIRST_WORD + words)),
        SUMMARY: ((1, WORD_ROWS - WORD_SLOTS, slot_width), (1, words)),
    }
    if has_crops:
        wanted[SHAPES] = (crop_input(np.zeros((1, CROP_PX, CROP_PX), np.uint8)).shape, (1, CROP_FEATURES))
    if {name: (files.input_shape, files.output_shape) for name, files in pack.manifest.networks.items()} != wanted:
        raise InputError(
            pack.folder / MANIFEST, "its networks don't fit its labels and inputs", "Undo any edits, or train it again."
        )


def _rehearsal(layout: PoseLayout) -> Clip:
    """A raised, waving hand. Reading it loads every kernel before the first tick needs one."""
    inputs, t = layout.inputs, np.arange(30) / STEP_HZ
    movement = np.stack([0.3 * np.sin(12 * t), -np.minimum(6 * t, 1.5), 0 * t], axis=1)

    def track(name: str) -> np.ndarray:
        return AT_REST[name] + movement * name.startswith(("palm_r", "wrist_r"))

    joints = hands = None
    if inputs.joint_dims:
        joints = np.stack([track(name) for name in inputs.joint_names], axis=1)[..., : inputs.joint_dims]
    if inputs.hand_dims:
        fingers = np.linspace(-0.2, 0.2, LANDMARKS)[:, None]
        hands = (np.stack([track("palm_left"), track("palm_right")], axis=1)[:, :, None] + fingers)[
            ..., : inputs.hand_dims
        ]
    clip = Clip(t, joints, inputs.joint_names, hands)
    if joints is None or not layout.has_crops:
        return clip
    joints = (joints + np.array([0, 0, 2])).astype(np.float32)
    depth = np.full((len(t), 32, 32), 1800, np.uint16)
    return replace(clip, joints=joints, depth=depth, intrinsics=np.array([20.0, 20, 16, 16]))
