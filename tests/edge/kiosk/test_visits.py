"""When the conversation clears, what a visitor is advised, and how glosses become text and speech."""

import re
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, signed

from signloop.edge import InputError
from signloop.edge.core.clip import JOINT_NAMES
from signloop.edge.core.frames import Frame, frame_of
from signloop.edge.kiosk.visitor.conversation import UNSEEN_S, Conversation
from signloop.edge.kiosk.visitor.guidance import Guide, advice_for
from signloop.edge.kiosk.visitor.phrases import Phrases, load_phrases
from signloop.edge.kiosk.visitor.presence import Presence, Tick
from signloop.edge.kiosk.visitor.speech import Voice
from signloop.edge.kiosk.visitor.wording import WORDING
from signloop.edge.sources import clip_stream

REST = signed("wave").clip.select(slice(1))
NOBODY = replace(REST, joints=REST.joints * np.nan)


class Visit:
    def __init__(self):
        self.presence, self.stream, self.t = Presence(3.0), clip_stream("lobby", [REST]), 0.0
        self.conversation = Conversation(Phrases(), self.presence, 120.0)
        self.watch(REST, 1)
        self.hear(self.t)

    def watch(self, clip, seconds):
        for _ in range(round(30 * seconds)):
            self.t += 1 / 30
            self.presence.on_tick(self.stream, replace(frame_of(clip), t=self.t))

    def hear(self, end):
        self.conversation.hear({"type": "sentence", "glosses": ["hello"], "end": end}, time.monotonic())

    def turns(self, later_s=0.0):
        self.conversation.expire(time.monotonic() + later_s)
        return len(self.conversation.shown()["turns"])


def test_a_moment_unseen_keeps_the_conversation_and_the_next_person_does_not_get_it():
    visit = Visit()
    visit.watch(NOBODY, 0.5)
    visit.watch(REST, 1)
    assert visit.turns() == 1
    left_t = visit.t
    visit.watch(NOBODY, 1)
    visit.watch(REST, 0.1)
    visit.hear(left_t)
    assert visit.turns() == 0
    visit.hear(visit.t)
    assert visit.turns() == 1


def test_a_verdict_that_lands_after_its_signer_left_is_not_shown():
    visit = Visit()
    visit.watch(NOBODY, 2.5)
    assert visit.turns() == 1
    visit.watch(NOBODY, 1)
    visit.hear(1.0)
    assert visit.turns() == 0


def test_it_also_clears_where_nobody_is_seen_to_leave():
    assert [Visit().turns(later_s) for later_s in (0, UNSEEN_S + 1)] == [1, 0]
    visit = Visit()
    visit.presence.seen_at += 1000  # as with a coat that the tracker takes for a person
    assert [visit.turns(UNSEEN_S + 1), visit.turns(121)] == [1, 0]


def body(shift=(0, 0, 0), lost=(), raised=()):
    joints = REST.joints + np.float32(shift)
    joints[0, [JOINT_NAMES.index(name) for name in raised], 1] -= 0.3
    joints[0, [JOINT_NAMES.index(name) for name in lost]] = np.nan
    return Tick(None, frame_of(replace(REST, joints=joints)), {}, 0.0)


def hands(*boxes):
    frame = Frame(0.0, np.zeros((480, 640, 3), np.uint8))
    return Tick(None, frame, {"pose": {"hands": [{"box": box} for box in boxes]}}, 0.0)


LEFT_HAND, RIGHT_HAND = ("palm_left", "wrist_left"), ("palm_right", "wrist_right")


@pytest.mark.parametrize(
    ("tick", "advice"),
    [
        (body(), "ready"),
        (body(lost=JOINT_NAMES), "welcome"),
        (body((0, 0, 2)), "step_closer"),
        (body((0, 0, 0.6 - REST.joints[0, 1, 2])), "step_back"),
        (body((-1.2, 0, 0)), "move_left"),
        (body((1.2, 0, 0)), "move_right"),
        (body(lost=LEFT_HAND), "ready"),
        (body(lost=LEFT_HAND, raised=["elbow_left"]), "hands_out_of_view"),
        (body(lost=LEFT_HAND + RIGHT_HAND), "hands_out_of_view"),
        (hands(), "show_hands"),
        (hands([300, 400, 400, 480]), "ready"),
        (hands([300, 200, 315, 220]), "step_closer"),
        (hands([100, 50, 450, 450]), "step_back"),
        (hands([0, 200, 60, 300]), "hands_out_of_view"),
    ],
)
def test_advice(tick, advice):
    assert advice_for(tick) == advice
    assert advice in WORDING


def test_advice_does_not_flicker():
    guide, shown = Guide(), []
    for now, advice in ((0, "ready"), (1, "ready"), (1.1, "step_back"), (1.3, "ready"), (2, "welcome"), (3, "welcome")):
        guide.consider(advice, now)
        shown.append(guide.advice)
    assert shown == ["starting", *["ready"] * 4, "welcome"]


def phrases(tmp_path, text):
    (tmp_path / "phrases.csv").write_bytes(text.encode())
    return load_phrases(tmp_path / "phrases.csv")


def test_the_longest_phrase_wins_and_other_glosses_stand_for_themselves(tmp_path):
    table = phrases(
        tmp_path, '\ufeffGlosses;Text\r\nWHERE;どこ\r\nwhere  exit;"出口は; どこ"\r\nme;\r\n[Send];送信\r\n'
    )
    assert table.pieces(["me", "Where", "exit", "where", "<b>"]) == ["me", "出口は; どこ", "どこ", "<b>"]
    assert (table.wording, table.unknown_glosses(["WHERE"])) == ({"send": "送信"}, ["exit"])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,one\nA,two", "line 3: 'A' has another text"),
        (",one", "line 2: it has 0 glosses"),
        ("a,", "no row has a text"),
        ("a,Hello, you", "Put quotes around"),
        ("[step_close],Näher", "The nearest are [step_closer]"),
        pytest.param("a," + "x" * 501, "over 500 characters", id="long"),
    ],
)
def test_a_mistake_in_a_phrase_table_gets_its_line(tmp_path, rows, message):
    with pytest.raises(InputError, match=re.escape(message)):
        phrases(tmp_path, f"glosses,text\n{rows}\n")


def test_the_manual_names_all_of_the_pages_words_and_its_table_loads(tmp_path):
    manual = (ROOT / "docs/kiosk.md").read_text(encoding="utf-8")
    assert [name for name in WORDING if f"`{name}`" not in manual] == []
    assert phrases(tmp_path, re.findall(r"```csv\n(.*?)```", manual, re.S)[0]).wording


@pytest.mark.skipif(shutil.which("espeak-ng") is None, reason="needs espeak-ng: apt install espeak-ng")
def test_speech_takes_nothing_for_an_option_markup_or_a_command(tmp_path):
    say = Voice("en").say
    assert say("--help") == say("help") != say("hello")
    assert len(say(f"-w {tmp_path / 'out.wav'}")) > len(say("help")) and not list(tmp_path.iterdir())
    assert say("[[h@loU]]") == say("h@loU")
    assert say("\x01200S help") == say("200S help")
    assert len(say('<break time="1ms"/> help')) > 2 * len(say("help"))
