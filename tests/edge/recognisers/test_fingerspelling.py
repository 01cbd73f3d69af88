import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import of_type, said, signed
from in_process import signloop
from profiles import profile_of

from signloop.edge import Clip, InputError, Pipeline, load_pack, run, save_clip
from signloop.edge.core.frames import frame_of
from signloop.edge.maintenance.self_test import try_packs
from signloop.edge.sinks.overlay.timeline import Timeline
from signloop.simulation.hands.alphabet import HANDSHAPES, spelling_pose
from signloop.simulation.hands.looks import Look
from signloop.simulation.hands.rendering import render
from signloop.simulation.hands.rig import built_rig
from signloop.simulation.spelling import rigged_alphabet, spelled_clip

PACK = "fingerspelling"


@pytest.fixture(scope="module")
def alphabet():
    return rigged_alphabet(np.random.default_rng(0))


@pytest.fixture(scope="module")
def spell(alphabet):
    return lambda word, seed=0, **pace: spelled_clip(word, alphabet, np.random.default_rng(seed), **pace)


def read(clip, packs=PACK, **options):
    return of_type(run(packs, clip, **options), "word", "sentence", "rejected")


def reasons(events):
    return [event.get("reason") for event in of_type(events, "sentence", "rejected")]


def clip_of(*stretches, fps=30):
    hands = np.concatenate(stretches)
    return Clip(np.arange(len(hands)) / fps, hands=hands)


def names_file(tmp_path, *names):
    (path := tmp_path / "names.txt").write_text("\n".join(names), encoding="utf-8")
    return path


def test_a_word_comes_as_a_word_and_a_sentence_soon_after_the_hand_drops(spell):
    word, sentence = read(spell("CLUB"))
    assert (word["type"], word["gloss"], sentence["glosses"]) == ("word", "CLUB", ["CLUB"])
    assert sentence["spans"] == [[word["start"], word["end"]]] and 0.9 < word["start"] < 1.2
    assert sentence["t"] - sentence["end"] < 0.8 and sentence["confidence"] > 0.6


@pytest.mark.parametrize("is_left", [False, True])
def test_every_symbol_is_read_from_either_hand(spell, is_left):
    words = ["THE", "QUICK", "BROWN", "FOX", "JUMPS", "OVER", "LAZY", "DOG", "1234", "56789", "30"]
    clip = clip_of(*(spell(word).hands for word in words))
    assert said(read(clip.mirrored() if is_left else clip)) == words


@pytest.mark.parametrize(("letters_per_s", "fps"), [(0.7, 30), (2, 15), (3, 60)])
def test_doubles_and_strokes_are_read_at_any_pace(spell, letters_per_s, fps):
    words = ["BILL", "BILL", "HOOD", "BUZZ", "JILL", "3000"]
    clips = [spell(word, seed, letters_per_s=letters_per_s, fps=fps) for seed, word in enumerate(words)]
    assert said(read(clip_of(*(clip.hands for clip in clips), fps=fps))) == words


def test_a_word_of_twins_alone_takes_a_list_to_settle(spell, tmp_path):
    (event,) = read(spell("26"))
    assert event["reason"] == "unsure" and {one["glosses"][0] for one in event["alternatives"][:2]} == {"26", "VW"}
    assert said(read(spell("26"), names=names_file(tmp_path, "26", "Bill"))) == ["26"]


def test_a_1_among_letters_is_taken_for_a_misread_letter(spell):
    assert said(read(clip_of(*(spell(word).hands for word in ("CU1B", "CLUB1", "CLUB3"))))) == [
        "(rejected)", "(rejected)", "CLUB3"
    ]  # fmt: skip


def test_a_list_gives_the_users_own_spelling_and_refuses_other_words(spell, tmp_path):
    names = names_file(tmp_path, "Zoë", "Jean-Luc", "Müller", "Bill", "Room 20")
    words = ["ZOE", "JEANLUC", "MUELLER", "MULER", "ROOM20", "WILL"]
    events = read(clip_of(*(spell(word).hands for word in words)), names=names)
    assert said(events) == ["Zoë", "Jean-Luc", "Müller", "Müller", "Room 20", "(rejected)"]
    assert events[-1]["reason"] == "unknown_sign"


def test_the_list_is_a_flag_an_argument_and_a_setting(spell, tmp_path):
    names, clip = names_file(tmp_path, "Bíll"), spell("BILL")
    profile = profile_of(tmp_path, '[fingerspelling]\nnames = "names.txt"')
    assert said(read(clip, profile=profile)) == ["Bíll"]
    with Pipeline(PACK, names=names) as pipeline:
        frames = (frame_of(clip.select(slice(i, i + 1))) for i in range(len(clip.t)))
        assert said([event for frame in frames for event in pipeline.process(frame)]) == ["Bíll"]
    save_clip(clip, tmp_path / "bill.npz")
    done = signloop("run", PACK, "--source", "bill.npz", "--names", names, "--captions", "bill.srt", cwd=tmp_path)
    assert done.returncode == 0 and "Bíll" in (tmp_path / "bill.srt").read_text("utf-8")
    with pytest.raises(InputError, match="only a fingerspelling pack"):
        run("motions", clip, names=names)


def test_the_caption_shows_the_letters_so_far(spell, tmp_path, monkeypatch):
    captions, note = [], Timeline.note
    monkeypatch.setattr(Timeline, "note", lambda self, *given: (note(self, *given), captions.append(self.caption[1])))
    read(spell("CUB", fps=15), save_video=tmp_path / "drawn.mp4")
    assert list(dict.fromkeys(captions))[-3:] == ["CU ...", "CUB ...", "CUB"]


def test_hands_that_spell_nothing_give_nothing(spell):
    fist, palm = (np.repeat(spell(shape).hands[36:37], 150, axis=0) for shape in "S5")
    swing = np.sin(np.arange(150) / 2.5)[:, None, None, None] * (0.1, 0)
    two_handed = spell("CLUB").hands
    two_handed[:, 0] = two_handed[:, 1] + (0.4, 0)
    for hands in (fist, palm + swing, palm * (1, -1), two_handed, np.full_like(fist, np.nan)):
        assert read(clip_of(hands)) == []


def test_a_resting_hand_is_no_part_of_the_words_around_it(spell):
    resting = spell("S").hands[36] + (0, 0.4)
    hands = np.concatenate([np.repeat(resting[None], 40, axis=0), spell("CLUB").hands, spell("HOLD").hands])
    hands[np.isnan(hands[:, 1, 0, 0])] = resting
    assert said(read(clip_of(hands, hands[:40]))) == ["CLUB", "HOLD"]


def test_a_hand_below_the_chest_does_not_spell(spell):
    clip, names = spell("CLUB"), ("shoulder_left", "shoulder_right")
    for shoulder_y, wanted in ((0.4, ["CLUB"]), (0.0, [])):
        joints = np.tile([(0.9, shoulder_y), (0.6, shoulder_y)], (len(clip.t), 1, 1))
        assert said(read(replace(clip, joints=joints, joint_names=names))) == wanted


def test_a_last_letter_that_stays_up_ends_the_word_once(spell):
    hands = spell("CLUB").hands[:-33]
    (_, sentence), clip_s = read(clip_of(hands, np.repeat(hands[-1:], 240, axis=0))), len(hands) / 30
    assert sentence["glosses"] == ["CLUB"] and sentence["t"] < clip_s + 3.2


def test_a_word_that_was_not_seen_whole_is_rejected(spell):
    clip = spell("CLUBHOLD")
    hidden = clip.hands.copy()
    hidden[70:86] = np.nan
    assert reasons(read(replace(clip, hands=hidden), min_confidence=0)) == ["hands_lost"]
    assert reasons(read(clip.select(np.r_[:70, 92 : len(clip.t)]))) == ["cut_short"] * 2
    assert reasons(read(spell("CLUB" * 9))) == ["too_long"]
    assert "sentence" not in [event["type"] for event in read(spell("CLUBHOLD", letters_per_s=7))]


def test_beside_a_signs_pack_spelling_is_no_sign_and_short_words_are_none(spell, motions):
    clip = signed("wave", "clap", rest_s=2.5).clip
    (wave, _), hands = of_type(read(clip, motions), "sentence"), np.full((len(clip.t), 2, 21, 2), np.nan)
    for word, wanted in (("CLUB", ["CLUB", "clap"]), ("UP", ["wave", "clap"])):
        spelled, first = spell(word).hands, round(30 * (wave["start"] - 0.8))
        hands[first : first + len(spelled)] = spelled
        for packs in ([motions, PACK], [PACK, motions]):
            assert said(read(replace(clip, hands=hands), packs)) == wanted
        hands[:] = np.nan


def test_colour_goes_through_landmarks_in_videos_photos_and_eval(landmarks, tmp_path):
    rig, images = Look(breadth=1.1).dressed(built_rig(), np.random.default_rng(0)), {}
    for letter in "LVY":
        pose = spelling_pose(HANDSHAPES[letter], rig.landmarks, np.random.default_rng(0), 9)
        images[letter] = render(rig, pose, np.random.default_rng(3), 320).over(np.full((320, 320, 3), 170))
        (tmp_path / "photos" / letter).mkdir(parents=True)
        cv2.imwrite(str(tmp_path / "photos" / letter / "1.png"), images[letter])
    video = cv2.VideoWriter(str(tmp_path / "lvy.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 15, (320, 320))
    for letter in "".join(letter * 10 for letter in "LVY"):
        video.write(images[letter])
    video.release()
    assert said(read(tmp_path / "lvy.avi")) == ["LVY"]
    rows = [f"{letter}/1.png,{label},test" for letter, label in ("Ll", "V2", "YB")]
    (tmp_path / "photos" / "index.csv").write_text("\n".join(["file,label,split", *rows]))
    done = signloop("eval", PACK, tmp_path / "photos")
    assert "66.7% are right and 33.3% wrong" in done.stdout


def test_eval_scores_a_folder_of_spelled_words(spell, tmp_path):
    for name, word in (("club", "CLUB"), ("hold", "HOLY")):
        save_clip(spell(word), tmp_path / f"{name}.npz")
    report = json.loads(signloop("eval", PACK, tmp_path, "--json").stdout)
    assert (report["clips"], report["sentence_accuracy"], report["wrong"]) == (2, 0.5, 0.5)


def test_the_pack_passes_a_devices_checks():
    try_packs([load_pack(PACK)], None)
    assert len(json.loads(signloop("packs", "show", PACK, "--json").stdout)["labels"]) == 36
