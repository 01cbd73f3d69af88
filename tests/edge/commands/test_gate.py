"""The gate's rules by example, and its invariants over generated sequences."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signloop.edge.commands.gate import LEASE_S, STOP_HOLD_S, CommandGate, Said
from signloop.edge.commands.holds import RELEASE_S, Shown
from signloop.firmware_config.profile import load_profile

ROVER = load_profile("rover").commands.model_copy(
    update={"arm_signal": "", "unarmed_hold_s": 0, "stop_confidence": 0.9}
)
MEANING = {"like": "forward", "dislike": "reverse", "stop": "stop", "palm": "stop"}


class Scene:
    def __init__(self, fps=30, **rules):
        self.gate, self.period, self.t, self.log = CommandGate(ROVER.model_copy(update=rules)), 1 / fps, 0.0, []

    def show(self, seconds, *hands, said=None):
        """Each of `hands` is a label, confidences, or None for a hand that is not in view. Gives all but holds."""
        shown = [
            Shown(("pack", number), {hand: 0.99} if isinstance(hand, str) else hand, 0.9)
            for number, hand in enumerate(hands)
            if hand is not None
        ]
        before = len(self.log)
        for _ in range(max(round(seconds / self.period), 1)):
            self.t += self.period
            self.log += [(self.t, event) for event in self.gate.tick(self.t, shown, [said] if said else [])]
        return [brief(event) for _, event in self.log[before:] if is_told(event)]


def is_told(event):
    return event["type"] != "feedback" and event.get("phase") != "hold"


def brief(event):
    return event.get("state") or f"{event['name']} {event['phase']}"


@pytest.fixture
def armed():
    scene = Scene()
    assert scene.show(0.7, "ok") == ["armed"]
    return scene


@pytest.mark.parametrize("fps", [10, 15, 30, 60])
def test_a_held_gesture_starts_after_the_hold_time_is_renewed_and_ends(fps):
    scene = Scene(fps)
    assert scene.show(1, "like") == []
    assert scene.show(0.8, "ok") + scene.show(0.3, "like") == ["armed"]
    assert scene.show(1, "like") == ["forward start"]
    times = [t for t, event in scene.log if event["type"] == "command"]
    assert times[0] - times[-1] == pytest.approx(-1, abs=2.1 / fps)
    assert np.diff(times) == pytest.approx(1 / fps)
    assert scene.show(0.3) == ["forward end"]


def test_a_command_goes_on_at_a_confidence_that_would_not_start_it(armed):
    assert armed.show(1, {"like": 0.7}) == []
    assert armed.show(0.5, "like") + armed.show(2, {"like": 0.7}) == ["forward start"]
    assert armed.show(0.3, {"like": 0.4}) == ["forward end"]


def test_a_flickering_gesture_starts_nothing(armed):
    assert [event for _ in range(40) for event in armed.show(0, "like") + armed.show(0, "none")] == []


def test_only_the_operator_commands_until_they_time_out(armed):
    assert armed.show(1, "none", "like") + armed.show(1, "none", "ok") + armed.show(1, "none", "like") == []
    assert armed.show(4, None, "ok") == []
    assert armed.show(1.2, None, "ok") + armed.show(0.5, "like", "dislike") == ["disarmed", "armed", "reverse start"]


def test_anyone_s_stop_ends_the_command_and_disarms(armed):
    armed.show(0.5, "like")
    assert armed.show(0.1, "like", "palm") == ["forward end", "stop start", "disarmed"]
    assert armed.show(2, "like") == ["stop end"]


def test_a_doubtful_stop_ends_the_command_and_gives_none(armed):
    armed.show(0.5, "like")
    assert armed.show(2, "like", {"palm": 0.6}) == ["forward end"]


@pytest.mark.parametrize("hands", [[{"stop": 0.5, "palm": 0.48}] * 3, ["stop", "palm", "stop"]])
def test_a_hand_between_two_stop_gestures_stops(hands):
    scene = Scene()
    assert [event for hand in hands for event in scene.show(0, hand)] == ["stop start"]


@pytest.mark.parametrize(("confidence", "told"), [(0.55, []), (0.65, ["stop start"])])
def test_a_stop_may_need_less_confidence_than_a_command(confidence, told):
    scene = Scene(arm="", stop_confidence=0.6)
    assert scene.show(1, {"like": confidence}) + scene.show(0.2, {"palm": confidence}) == told


def test_arming_runs_out_but_not_during_a_command(armed):
    assert armed.show(20, "like") == ["forward start"]
    assert armed.show(9) + armed.show(1, "like") == ["forward end", "disarmed"]


def test_a_sentence_counts_only_if_it_began_after_arming(armed):
    assert armed.show(0, said=Said("signs", ["swipe_left"], 0.8, start=0.1)) == []
    assert armed.show(0, said=Said("signs", ["swipe_left", "wave"], 0.8, armed.t)) == []
    assert armed.show(0, said=Said("signs", ["Swipe_Left"], 0.8, armed.t)) == ["turn_left start"]
    assert armed.show(0.3) == ["turn_left end"]


def test_without_arming_two_hands_that_disagree_get_nothing():
    scene = Scene(arm="")
    assert scene.show(1, "like", "dislike") == []
    assert scene.show(0.5, "like") == ["forward start"]


_HAND = st.none() | st.tuples(
    st.sampled_from(["ok", "ok", "none", "fist", *MEANING]), st.sampled_from([0.3, 0.7, 1, 1, 1])
)
_SPELLS = st.tuples(
    st.sampled_from([1, 2, 4, 12, 25]), st.sampled_from([1 / 60, 1 / 30, 1 / 30, 0.08, 0.5]), _HAND, _HAND
)


@settings(max_examples=300)
@given(st.lists(_SPELLS | st.just("camera lost"), max_size=12), st.booleans())
def test_invariants(spells, begins_armed):
    gate, t, active, renewed_at, operator = CommandGate(ROVER), 0.0, None, 0.0, None
    seen, stop_ticks = [], {0: [], 1: []}
    for spell in [(25, 1 / 30, ("ok", 1), None)] * begins_armed + spells + ["camera lost"]:
        ticks, step_s, *hands = (1, 0.01, None, None) if spell == "camera lost" else spell
        for _ in range(ticks):
            t += step_s
            now = {number: hand for number, hand in enumerate(hands) if hand}
            seen.append((t, now))
            shown = [Shown(("pack", number), dict([hand]), 0.9) for number, hand in now.items()]
            for event in gate.halt("lost") if spell == "camera lost" else gate.tick(t, shown):
                name, phase = event.get("name"), event.get("phase")
                if event["type"] == "feedback":
                    continue
                if event["type"] == "status":
                    operator = int(event["detail"].split()[-1]) if event["state"] == "armed" else None
                    assert operator is None or now[operator] == ("ok", 1)
                    continue
                assert active == (None if phase == "start" else name), "one at a time, and each starts and ends once"
                active, renewed_at = None if phase == "end" else name, t
                assert event["valid_for_s"] == (0 if phase == "end" else LEASE_S)
                if phase == "end":
                    continue
                askers = now.values() if name == "stop" else [now[operator]]
                assert any(MEANING.get(label) == name and sure >= 0.7 for label, sure in askers), "only while seen"
                if phase == "start" and name != "stop":
                    showings = [at for at, then in seen if then.get(operator) == now[operator]]
                    assert now[operator][1] == 1 and t - showings[0] >= ROVER.hold_s - 0.002
            assert active is None or t - renewed_at < RELEASE_S, "ended before its lease"
            for number, times in stop_ticks.items():
                is_stop = now.get(number) in (("stop", 1), ("palm", 1)) and step_s < RELEASE_S
                times[:] = [*times, t] if is_stop else []
                assert not (times and t - times[0] >= STOP_HOLD_S + RELEASE_S) or active == "stop", "stop wins"
    assert active is None


def test_a_halt_forgets_a_doubtful_stop_so_the_next_stream_can_command(armed):
    armed.show(5, {"palm": 0.6})
    armed.gate.halt("the stream ended")
    armed.t = 0.0
    assert armed.show(0.7, "ok") + armed.show(0.5, "like") == ["armed", "forward start"]


def test_a_sentence_that_is_stale_or_began_before_a_hole_gives_nothing():
    scene = Scene(arm="")
    scene.show(5)
    assert scene.show(0, said=Said("signs", ["swipe_left"], 0.8, start=1, end=2)) == []
    scene.t += 0.7
    assert scene.show(0, said=Said("signs", ["swipe_left"], 0.8, start=4, end=5)) == []
    scene.show(1.5)
    assert scene.show(0, said=Said("signs", ["swipe_left"], 0.8, start=6, end=7)) == ["turn_left start"]
