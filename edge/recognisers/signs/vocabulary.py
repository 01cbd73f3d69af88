"""The signs that an encoder pack knows: prototypes and an averaged example of each. Changing them needs only numpy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from signloop.edge.core.errors import InputError
from signloop.edge.formats.pack import Manifest, Pack, arrays_file, misfit, refuse_contest_model, stored_arrays
from signloop.edge.formats.settings.signs import MAX_WORD_S, EncoderSettings
from signloop.edge.recognisers.signs.encoder import ENCODER, INPUT_SHAPE, SUMMARY_VALUES, Encoding, unit
from signloop.edge.recognisers.signs.sign_examples import EXAMPLE_SHAPE

# What it counts in log odds that the hand which leads is the one that a form expects.
_LEAD_TRUST = 1.0
_LEFT_HANDED_COST = 0.7
# In similarity, for a sign as it was taught and for its leading hand alone.
_ONE_HANDED_COST = np.array([0, 0.05], np.float32)
_SHORTLIST = 24


@dataclass(frozen=True, eq=False)
class Sign:
    """One sign, as a right-handed signer makes it.

    `prototypes` (variants, 2, D) are unit vectors in the encoder's space: each way to make the sign, and that way with
    the leading hand alone. A run whose similarity to them is under `floor` is more likely an unknown sign. `example` is
    the mean of its `takes` (EXAMPLE_SHAPE, in palms), and lasts `seconds`.
    """

    label: str
    prototypes: np.ndarray
    floor: float
    takes: int
    example: np.ndarray
    seconds: float


class Vocabulary:
    """`projection` is the linear half of the encoder, which the prototypes were made with."""

    def __init__(self, signs: Sequence[Sign], projection: np.ndarray) -> None:
        self.signs, self.projection = tuple(signs), projection
        self.labels = tuple(sign.label for sign in signs)
        self.floors = np.array([sign.floor for sign in signs], np.float32)
        self._means = unit(np.stack([sign.prototypes.sum(axis=0) for sign in signs], axis=1, dtype=np.float32))

    def similarities(self, forms: np.ndarray, rough: bool = False) -> np.ndarray:
        """Of a run's two `forms` to each sign (2, signs). `rough` ones go by each sign's mean, and cost far less."""
        similarities = (forms @ self._means.transpose(0, 2, 1) - _ONE_HANDED_COST[:, None, None]).max(axis=0)
        for number in () if rough else highest(similarities.max(axis=0), _SHORTLIST):
            nearest = self.signs[number].prototypes @ forms.T - _ONE_HANDED_COST[:, None]
            similarities[:, number] = nearest.max(axis=(0, 1))
        return similarities

    def log_odds(self, encoding: Encoding, settings: EncoderSettings, rough: bool = False) -> np.ndarray:
        """Of each sign (2 forms, signs) against an unknown one. The signs share their prior, however many they are."""
        odds = settings.sharpness * (self.similarities(encoding.forms, rough) - self.floors)
        return odds + (form_priors(encoding) - np.log(len(self.signs)))[:, None]

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            "projection": self.projection,
            "prototypes": np.concatenate([sign.prototypes for sign in self.signs], dtype=np.float16),
            "variants": np.array([len(sign.prototypes) for sign in self.signs], np.int32),
            "floors": self.floors,
            "takes": np.array([sign.takes for sign in self.signs], np.int32),
            "examples": np.array([sign.example for sign in self.signs], np.float16),
            "seconds": np.array([sign.seconds for sign in self.signs], np.float32),
        }


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` highest stand, best first."""
    chosen = np.argpartition(-scores, min(count, len(scores)) - 1)[:count]
    return chosen[np.argsort(-scores[chosen], kind="stable")]


def form_priors(encoding: Encoding) -> np.ndarray:
    """The log probability, before any sign is compared, of a whole right-handed sign and of a left-handed one."""
    lead = _LEAD_TRUST * encoding.lead
    return np.array([min(lead, 0), min(-lead, 0) - _LEFT_HANDED_COST]) - np.logaddexp(0, -encoding.whole)


def load_vocabulary(pack: Pack) -> Vocabulary:
    refuse_contest_model(pack)
    if pack.signs.encoder is None:
        cause = "it reads signs with the BiLSTM, and has no encoder"
        raise InputError(pack.folder, cause, "Give a pack such as 'isl', or train this one with --method encoder.")
    with stored_arrays(pack) as stored:
        arrays = {name: stored[name].astype(np.float32) for name in stored}
        projection, prototypes, examples = arrays["projection"], arrays["prototypes"], arrays["examples"]
        variants, takes, floors, seconds = (arrays[name] for name in ("variants", "takes", "floors", "seconds"))
        count, (rows, linear), (_, _, size) = len(pack.labels), projection.shape, prototypes.shape
        if (
            (rows, prototypes.shape[:2], examples.shape)
            != (SUMMARY_VALUES + 1, (variants.sum(), 2), (count, *EXAMPLE_SHAPE))
            or any(array.shape != (count,) for array in (variants, takes, floors, seconds))
            or pack.manifest.shapes() != {ENCODER: (INPUT_SHAPE, (2, size - linear + 1))}
            or not all(np.isfinite(array).all() for name, array in arrays.items() if name != "examples")
            or variants.min() < 1
        ):
            raise misfit(pack)
    each = np.split(prototypes, variants.astype(np.int64).cumsum()[:-1])
    signs = zip(pack.labels, each, floors.tolist(), map(int, takes), examples, seconds.tolist(), strict=True)
    return Vocabulary([Sign(*sign) for sign in signs], projection)


def with_signs(pack: Pack, signs: Sequence[Sign], **changes: object) -> Pack:
    """`pack`, in memory, with `signs` in place of its own, and with `changes` to its manifest, such as `inputs`.

    Sentences and mirror pairs that lose a sign are dropped, and a new sign is a sentence by itself.
    """
    vocabulary, settings = Vocabulary(signs, load_vocabulary(pack).projection), pack.signs
    known, before = set(vocabulary.labels), set(pack.labels)
    kept = [sentence for sentence in settings.sentences if known.issuperset(sentence)]
    alone = [(label,) for label in vocabulary.labels if label not in before or not kept]
    fitted = {
        "sentences": (*kept, *alone),
        "mirror_pairs": tuple(pair for pair in settings.mirror_pairs if known.issuperset(pair)),
        "longest_word_s": max(settings.longest_word_s, longest_word_s([sign.seconds for sign in signs])),
    }
    stored, content = arrays_file(vocabulary.arrays())
    own = {"labels": vocabulary.labels, "arrays": stored, "signs": settings.model_copy(update=fitted)}
    # The test score was of other signs.
    scores = {name: score for name, score in pack.manifest.scores.items() if name != "test"}
    manifest = Manifest.model_validate(dict(pack.manifest) | own | {"scores": scores} | changes)
    contents = {**pack.contents, stored.name: content}
    return replace(pack, manifest=manifest, contents={file.name: contents[file.name] for file in manifest.files()})


def longest_word_s(seconds: Sequence[float]) -> float:
    """How long a run the search must try, for signs that usually take these `seconds`."""
    return round(min(max(2 * max(seconds), 3.0), MAX_WORD_S), 2)
