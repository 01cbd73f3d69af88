"""Real training on small simulated data sets, scored in PyTorch. tests/cli covers the exported files."""

from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
from helpers import of_type, said, signed
from trained import recogniser_of, write_dataset

from signloop.edge import Clip, InputError, load_pack, save_clip
from signloop.edge.core.clip import JOINT_NAMES
from signloop.edge.recognisers.signs.loading import load_recogniser
from signloop.training import loop, train_signs
from signloop.training.signs import faults

pytestmark = pytest.mark.usefixtures("few_varied_runs")

WORDS = ["swipe_left", "swipe_right", "clap", "wave"]
UNSEEN = ["clap wave swipe_right", "swipe_left clap"]


def as_landmarks(clip):
    """Only 2-D hands, in slots that keep swapping."""
    rng = np.random.default_rng(0)
    palms = clip.joints[:, [JOINT_NAMES.index("palm_left"), JOINT_NAMES.index("palm_right")], None, :2]
    hands = 0.5 + (palms + rng.normal(0, 0.04, (21, 2))) / 2
    swapped = rng.random(len(hands)) < 0.3
    hands[swapped] = hands[swapped, ::-1]
    return Clip(clip.t, hands=hands)


def test_learns_words_and_their_places_from_landmark_sentences_with_no_boundaries(tmp_path):
    rng = np.random.default_rng(0)
    sentences = [" ".join(rng.choice(WORDS, rng.integers(2, 4), replace=False)) for _ in range(50)]
    dataset = write_dataset(tmp_path, [text for text in sentences if text not in UNSEEN], as_landmarks)
    trained = train_signs(dataset, width=48, effort=0.5, progress=False)
    done = signed(*UNSEEN)
    results = recogniser_of(trained).read(as_landmarks(done.clip))
    assert (trained.inputs.joint_names, trained.inputs.hand_dims) == ((), 2)
    assert said(results) == UNSEEN
    spans = np.concatenate([result["spans"] for result in results if result["type"] == "sentence"])
    np.testing.assert_allclose(spans.mean(axis=1), np.mean(done.spans, axis=1), atol=0.4)

    assert trained.signs.listed_bonus > 0
    clips = [as_landmarks(signed(text, seed=100 + seed).clip) for seed, text in enumerate(sentences[:8])]
    nonsense = [replace(clip.select(faults.scrambled(clip, rng)), t=clip.t) for clip in clips]
    read = recogniser_of(trained).read

    def usual_confidence(clips):
        return np.median(
            [max((one["confidence"] for one in of_type(read(clip), "sentence")), default=0) for clip in clips]
        )

    assert usual_confidence(clips) > 0.85
    assert usual_confidence(nonsense) < trained.signs.min_confidence


def test_each_hypothesis_gives_the_share_that_is_calibrated():
    recogniser, hypotheses = load_recogniser(load_pack("motions")), []
    recogniser.on_hypotheses = hypotheses.extend
    recogniser.read(signed("clap").clip)
    assert len(hypotheses) > 1
    assert 0.9 < sum(one.share for one in hypotheses) < 1.001
    assert all(one.confidence == pytest.approx(one.share * (1 - one.unknown)) for one in hypotheses)


def test_reads_sentences_after_isolated_words_alone(tmp_path):
    trained = train_signs(write_dataset(tmp_path, WORDS * 6), width=48, effort=0.5, progress=False)
    for left_handed in (False, True):
        assert said(recogniser_of(trained).read(signed(*UNSEEN, left_handed=left_handed).clip)) == UNSEEN


def weights(trained):
    return {name: safetensors.torch.save(network.module.state_dict()) for name, network in trained.networks.items()}


def test_a_resumed_run_equals_an_unbroken_one_and_another_seed_does_not(tmp_path, monkeypatch, capfd):
    dataset = write_dataset(tmp_path, [*WORDS, *UNSEEN] * 2)
    options = {"width": 16, "effort": 0.1, "device": "cpu", "checkpoints": tmp_path / "checkpoints"}
    unbroken = weights(train_signs(dataset, **options | {"checkpoints": None}))
    progress = capfd.readouterr().err
    assert progress.index("align 1") < progress.index("isolated words") < progress.index("words with all clips")
    rate_at = loop.Stage.rate_at

    def interrupted(stage, update):
        if (stage.name, update) == ("words", 3):
            raise KeyboardInterrupt
        return rate_at(stage, update)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
        patch.setattr(loop.Stage, "rate_at", interrupted)
        train_signs(dataset, **options)
    assert weights(train_signs(dataset, **options)) == unbroken
    assert "Resuming 'words' after update 3" in capfd.readouterr().err
    assert weights(train_signs(dataset, **options, seed=1)) != unbroken


def test_starting_from_a_pack_keeps_what_it_knew(tmp_path):
    dataset = write_dataset(tmp_path, WORDS * 3)
    trained = train_signs(dataset, start_from="motions", effort=0.01, min_confidence=0.45, progress=False)
    assert said(recogniser_of(trained).read(signed(*UNSEEN).clip)) == UNSEEN
    assert trained.signs.min_confidence == 0.45
    assert "started from 'motions'" in trained.record.terms


def test_one_gloss_is_refused(tmp_path):
    with pytest.raises(InputError, match="it has one gloss"):
        train_signs(write_dataset(tmp_path, ["wave"] * 3))


def test_the_test_split_is_never_learnt(tmp_path):
    index = write_dataset(tmp_path, [*WORDS, "knock wave"]) / "index.csv"
    index.write_text(index.read_text().replace("knock wave,train", "knock wave,test"))
    trained = train_signs(tmp_path, width=8, effort=0.01, progress=False)
    assert (trained.labels, trained.record.clips) == (tuple(sorted(WORDS)), 4)
    assert ("knock", "wave") not in trained.signs.sentences


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda clip: replace(clip, joints=clip.joints[..., :2]), "has 2-D joints.*Record all clips the same way"),
        (lambda clip: clip.select(slice(2)), "too short"),
        (lambda clip: replace(clip, joints=clip.joints * np.nan), "no hand is tracked"),
        (lambda clip: Clip(clip.t, clip.joints[:, :3], clip.joint_names[:3]), "no palm or wrist"),
    ],
)
def test_an_unusable_clip_is_named_before_training(tmp_path, change, cause):
    write_dataset(tmp_path, WORDS)
    save_clip(change(signed("clap").clip), tmp_path / "2.npz")
    with pytest.raises(InputError, match=rf"2\.npz: .*{cause}"):
        train_signs(tmp_path, progress=False)
