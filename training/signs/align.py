"""Finding where the words are in sentences that came without boundaries."""

import numpy as np

from signloop.edge.recognisers.signs.features import FIRST_WORD, NOT_A_WORD, WORD_STATES, frame_input, with_context
from signloop.edge.recognisers.signs.model import SignModel
from signloop.kernels.alignment import force_align
from signloop.training.signs.takes import Take

# Without the first two, a word that is already common takes more steps in every round, until the
# rare ones beside it have none.
_PRIOR_WEIGHT = 0.7
_LENGTH_STIFFNESS = 10.0
_RAISED_GAP_COST = 1.0


def realign(takes: list[Take], model: SignModel) -> None:
    """Move the boundaries of each take to where the frame network now puts them."""
    takes = [take for take in takes if take.needs_aligning]
    scored, prior = [], np.zeros(1)
    for take in takes:
        poses = take.views[0].astype(np.float32)
        prob = model.frame_probabilities(frame_input(model.layout, with_context(poses)))[: len(poses)] + 1e-6
        prior = prior + prob.sum(axis=0)
        scored.append((prob[:, _classes(take)], prob[:, NOT_A_WORD].copy()))
    for take, (states, gaps) in zip(takes, scored, strict=True):
        state_scores = np.log(states) - _PRIOR_WEIGHT * np.log(prior[_classes(take)])
        gap_scores = np.log(gaps) - _PRIOR_WEIGHT * np.log(prior[NOT_A_WORD]) - _RAISED_GAP_COST * take.raised
        take.bounds = force_align(state_scores.astype(np.float32), gap_scores, _length_scores(take))


def _classes(take: Take) -> np.ndarray:
    return FIRST_WORD + take.words[:, None] * WORD_STATES + np.arange(WORD_STATES)


def _length_scores(take: Take) -> np.ndarray:
    """A log-normal preference for words of the sentence's mean length."""
    usual = max(take.raised.sum(), len(take.raised) / 4, WORD_STATES * len(take.words)) / len(take.words)
    lengths = np.arange(int(4 * usual)).clip(1)
    return -_LENGTH_STIFFNESS * np.log(lengths / usual) ** 2
