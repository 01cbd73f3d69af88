"""A signs pack before the export gate: its networks, and its word error rate."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from torch import nn

from signloop.edge.core.errors import InputError
from signloop.edge.formats.dataset import Entry
from signloop.edge.formats.files import name_key
from signloop.edge.formats.pack import Manifest, Pack
from signloop.edge.formats.take_folder import open_takes
from signloop.edge.perception.engine_set import EngineSet
from signloop.edge.perception.perception import Perception
from signloop.edge.recognisers.signs.crops import can_crop, describe, raised_crops
from signloop.edge.recognisers.signs.encoder import ENCODER
from signloop.edge.recognisers.signs.features import feature_widths
from signloop.edge.recognisers.signs.model import FRAMES, SHAPES, SUMMARY, WORDS, SignModel
from signloop.edge.recognisers.signs.recogniser import SignRecogniser
from signloop.edge.recognisers.signs.tracks import PoseLayout
from signloop.edge.recognisers.signs.vocabulary import Vocabulary, load_vocabulary
from signloop.edge.recording.extraction import Extractor
from signloop.edge.sources import read_clip
from signloop.training.handshape.network import ShapeNetworkShape
from signloop.training.signs.discriminant import Discriminant
from signloop.training.signs.encoder.network import EncoderShape, SignEncoder
from signloop.training.signs.metrics import Outcome, word_errors
from signloop.training.signs.networks import FrameNetwork, NetworkShape, WordNetwork
from signloop.training.signs.recordings import Recording
from signloop.training.signs.shapes import ShapeDescriber
from signloop.training.task import Drift, Networks, Task, Trial
from signloop.training.trained import probability_drift, relative_drift

# Where the mean clip is longer than this, a trial has fewer of them.
_USUAL_CLIP_S = 5.0
GATE_CLIPS = 150


def _networks(pack: Pack) -> dict[str, tuple[nn.Module, Drift]]:
    stored, layout = pack.manifest.networks, PoseLayout(pack.manifest.inputs, pack.signs.hand_shape != "off")
    settings = stored[WORDS].settings
    shape = NetworkShape(*feature_widths(layout), len(pack.labels), settings["width"], settings["fold"])
    networks: dict[str, tuple[nn.Module, Drift]] = {
        FRAMES: (FrameNetwork(shape), probability_drift),
        WORDS: (WordNetwork(shape), probability_drift),
        SUMMARY: (Discriminant(shape), probability_drift),
    }
    if layout.has_crops:
        networks[SHAPES] = (ShapeDescriber(ShapeNetworkShape(**stored[SHAPES].settings)), relative_drift)
    return networks


def _entries(manifest: Manifest, dataset: str | os.PathLike[str]) -> list[Entry]:
    known = set(map(name_key, manifest.labels))
    entries = [entry for entry in open_takes(dataset).entries if known.issuperset(map(name_key, entry.glosses))]
    return Extractor().with_landmarks(entries)


def _trial(manifest: Manifest, entries: Sequence[Entry], count: int, vocabulary: Vocabulary | None = None) -> Trial:
    return recorded_trial(manifest, _recordings(manifest, entries), count, vocabulary)


def _recordings(manifest: Manifest, entries: Sequence[Entry]) -> Iterator[Recording]:
    """Depth is tracked once and in float, so that only this pack's networks differ between two runs."""
    perception = Perception(EngineSet("onnx"))
    for entry in entries:
        clip = perception.observe_clip(read_clip(entry.path))
        if lacks := clip.contents.lacking(manifest.inputs):
            cause = f"the pack needs {' and '.join(lacks)}, and this clip has {clip.contents}"
            raise InputError(entry.path, cause, "Give clips like those that the pack was trained on.")
        crops = raised_crops(clip) if SHAPES in manifest.networks and can_crop(clip.contents) else (None, None)
        yield Recording(entry, replace(clip, depth=None, intrinsics=None), *crops)


def recorded_trial(
    manifest: Manifest, recordings: Iterable[Recording], count: int, vocabulary: Vocabulary | None = None
) -> Trial:
    """Clips that hold no word at all have no word error rate, and so count as no examples."""
    chosen, left_s = [], count * _USUAL_CLIP_S
    for one in islice(recordings, count):
        chosen.append(one)
        left_s -= one.clip.t[-1] - one.clip.t[0]
        if left_s <= 0:
            break
    signed = [one.entry.glosses for one in chosen]

    def word_error_rate(networks: Networks) -> float:
        assert manifest.signs is not None
        model = SignModel(manifest.labels, manifest.inputs, manifest.signs, networks, vocabulary)
        recogniser, said = SignRecogniser(model), []
        for one in chosen:
            features = None
            if SHAPES in networks and one.cropped is not None and one.crops is not None:
                features = describe(one.cropped, one.crops, networks[SHAPES])
            said.append(Outcome(one.entry, recogniser.read(one.clip, features)).said)
        return word_errors(signed, said).total() / max(sum(map(len, signed)), 1)

    return Trial(len(chosen) if any(signed) else 0, word_error_rate)


SIGNS = Task("WER", "clips of the pack's glosses", 300, _networks, _entries, _trial)


def encoder_task(pack: Pack) -> Task:
    """A trial of an encoder pack needs its prototypes, which the manifest does not hold."""

    def networks(pack: Pack) -> dict[str, tuple[nn.Module, Drift]]:
        return {ENCODER: (SignEncoder(EncoderShape(**pack.manifest.networks[ENCODER].settings)), relative_drift)}

    return replace(SIGNS, networks=networks, trial=partial(_trial, vocabulary=load_vocabulary(pack)))
