"""Who is who: scripted sightings through the identities, and images through the real networks."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import filmed, of_type, signed
from profiles import profile_of

from signloop.edge import Frame, InputError, Pipeline
from signloop.edge.perception.camera_motion import CameraMotion
from signloop.edge.perception.clothes import Neighbour, clothes_of, colours_beside, lookalike_of, neighbours_of
from signloop.edge.perception.engine_set import EngineSet
from signloop.edge.perception.identity import Identities, Sighting
from signloop.simulation.studio import Walker, floor_y

WHITE, RED = (5.5, 5.5, 5.5), (4.0, 4.0, 5.4)


class Watch:
    def __init__(self):
        self.identities, self.t = Identities(), 0.0

    def see(self, seconds, *sightings):
        """Gives the ids of each frame."""
        ids = []
        for _ in range(round(30 * seconds)):
            self.t += 1 / 30
            ids.append(tuple(self.identities.assign(self.t, sightings)))
        return ids


def at(key, across_m, range_m=4.0, clothes=None, lookalike=None):
    return Sighting(key, across_m / range_m, range_m, clothes is None, clothes, lookalike)


@pytest.mark.parametrize(
    ("operator", "passer"),
    [(at(0, 0), at(1, 0, 3.2)), (at(0, 0, 4, WHITE), at(0, 0, 3.8, RED))],
    ids=["depth", "colour"],
)
def test_someone_who_hides_the_operator_never_gets_their_id(operator, passer):
    watch = Watch()
    assert watch.see(1, operator)[-1] == (0,)
    assert (0,) not in watch.see(1.2, passer)
    assert watch.see(0.1, replace(operator, key=2))[-1] == (0,)


def test_a_hidden_person_s_id_does_not_pass_to_a_part_of_whoever_hides_them():
    watch, passer = Watch(), at(None, 0, 2.0)
    watch.see(1, at(0, 0, 3.25))
    watch.see(1, passer)
    assert all(0 not in ids for ids in watch.see(0.2, passer, at(None, 0, 2.35)))
    assert watch.see(0.1, at(1, 0, 3.25))[-1] == (0,)


def test_someone_who_turns_away_in_depth_stays_a_person_and_a_rock_is_none():
    watch = Watch()
    watch.see(1, at(0, 0), at(None, 2))
    assert set(watch.see(6, at(None, 0.1), at(None, 2))) == {(0, None)} == set(watch.see(1, at(1, 0), at(None, 2)))


def test_the_id_is_withheld_while_the_same_suit_is_too_near_to_tell_but_not_before_a_wall_of_its_colour():
    watch = Watch()
    watch.see(1, at(0, 0, 4, WHITE, "apart"))
    assert set(watch.see(0.5, at(0, 0, 4, WHITE, "near")) + watch.see(1, at(0, 0, 4, WHITE))) == {(1,)}
    assert watch.see(0.1, at(0, 0, 4, WHITE, "apart"))[-1] == (0,)
    watch = Watch()
    assert {watch.see(0.1, at(0, 0, 4, WHITE, seen))[-1] for seen in ["near", "apart"] * 10} == {(0,)}


def test_a_darker_suit_that_comes_from_the_side_does_not_get_the_id_but_the_same_suit_in_shade_keeps_it():
    grey = (5.2, 5.2, 5.2)
    for neighbour, is_kept in ((grey, False), (RED, True)):
        watch = Watch()
        watch.see(1, replace(at(0, 0, 4, WHITE), neighbours=[Neighbour(neighbour, WHITE)]))
        assert {ids == (0,) for ids in watch.see(2, at(0, 0, 4, grey))} == {is_kept}
        assert watch.see(0.1, at(0, 0, 4, WHITE))[-1] == (0,)


@pytest.mark.parametrize("seconds", [1.5, 6])
def test_a_darker_suit_that_hides_the_operator_does_not_get_the_id_when_the_light_brightens_it(seconds):
    watch, grey = Watch(), (5.3, 5.3, 5.3)
    watch.see(2, replace(at(0, 0, 4, WHITE), neighbours=[Neighbour(grey, WHITE)]))
    for level in np.linspace(5.3, 5.5, round(30 * seconds)):
        assert watch.see(1 / 30, at(0, 0, 4, (level,) * 3)) != [(0,)]
    assert watch.see(0.1, at(0, 0, 4, (5.7,) * 3))[-1] == (0,)


def test_a_suit_that_the_light_turns_to_the_colour_of_the_ground_keeps_its_id():
    watch = Watch()
    watch.see(1, replace(at(0, 0, 4, WHITE), neighbours=[Neighbour((5.35,) * 3, WHITE)]))
    assert {watch.see(1 / 30, at(0, 0, 4, (level,) * 3))[0] for level in np.linspace(5.5, 5.3, 30)} == {(0,)}


@pytest.mark.parametrize(("left_m", "is_known"), [(1.3, True), (0.7, False)])
def test_the_operator_is_known_again_only_if_the_same_suit_was_seen_to_leave(left_m, is_known):
    watch = Watch()
    watch.see(1, at(0, 0, 4, WHITE, "apart"))
    watch.see(0.2, at(0, 0, 4, WHITE, "near"))
    for across_m in np.linspace(0, left_m, 20):
        assert watch.see(1 / 30, at(0, across_m, 4, WHITE)) != [(0,)]
    assert (watch.see(0.2, at(1, 0, 4, WHITE))[-1] == (0,)) == is_known


@pytest.mark.parametrize(("jump_m", "is_kept"), [(0.1, True), (0.3, False)])
def test_before_a_wall_in_the_suit_s_colour_a_track_that_jumps_is_taken_to_have_slipped(jump_m, is_kept):
    watch = Watch()
    watch.see(1, at(0, 0, 4, WHITE, "all round"))
    ids = watch.see(0.5, at(0, jump_m, 4, WHITE)) + watch.see(0.2, at(0, 0, 4, WHITE, "apart"))
    assert {one == (0,) for one in ids} == {is_kept}


@pytest.mark.parametrize(("nearest_m", "is_kept"), [(3.5, True), (2.7, False)])
def test_before_such_a_wall_a_track_that_grows_quickly_is_taken_to_have_slipped(nearest_m, is_kept):
    watch = Watch()
    watch.see(1, at(0, 0, 4, WHITE, "all round"))
    for range_m in np.linspace(4, nearest_m, 8):
        watch.see(1 / 30, at(0, 0, range_m, WHITE))
    assert (watch.see(0.3, at(0, 0, nearest_m, WHITE))[-1] == (0,)) == is_kept


def test_both_get_their_ids_back_when_the_same_suit_has_paused_before_the_operator_and_walked_on():
    watch = Watch()
    watch.see(1, at(0, 0, 2, WHITE), at(1, -1, 2, WHITE))
    for across_m in np.linspace(-1, -0.4, 27):
        watch.see(1 / 30, at(0, 0, 2, WHITE), at(1, across_m, 2, WHITE))
    assert not {0, 1} & {who for (who,) in watch.see(2.3, at(1, 0, 2, WHITE))}
    assert watch.see(0.2, at(2, 0, 2, WHITE), at(1, 0.9, 2, WHITE))[-1] == (0, 1)


@pytest.mark.parametrize(("across_m", "is_known"), [(0.2, True), (0.65, False)])
def test_after_a_merge_the_only_track_gets_the_id_only_in_the_operator_s_place(across_m, is_known):
    watch = Watch()
    watch.see(1, at(0, 0, 4, WHITE, "apart"))
    watch.see(2.5, at(0, 0, 4, WHITE, "near"))
    assert (watch.see(0.5, at(0, across_m, 4, WHITE, "apart"))[-1] == (0,)) == is_known


def test_two_who_fit_equally_get_neither_the_id_and_each_can_still_be_named():
    watch = Watch()
    watch.see(1, at(0, 0))
    watch.see(1)
    (left, right), *later = watch.see(0.5, at(1, -0.3), at(2, 0.3))
    assert len({0, left, right}) == 3 and set(later) == {(left, right)}


def test_an_id_is_given_up_when_its_track_walks_off_and_leaves_someone_behind():
    watch = Watch()
    watch.see(1, at(0, 0, 4, WHITE))
    for across_m in np.linspace(0, 1.2, 30):
        watch.see(1 / 30, at(0, across_m, 4, WHITE))
    assert 0 not in watch.see(0.2, at(0, 1.2, 4, WHITE), at(1, 0, 4, WHITE))[-1]


@pytest.mark.parametrize(("left_px", "wanted"), [(235, "near"), (290, "apart"), (380, None)])
def test_the_same_clothes_are_seen_beside_a_person(left_px, wanted):
    image, pixels = (
        np.full((200, 440, 3), 90, np.uint8),
        np.array([(200, 30), (200, 50), (200, 77), (219, 50), (181, 50)]),
    )
    image[50:, 175:225] = image[50:, left_px : left_px + 50] = (230, 225, 220)
    assert lookalike_of(colours_beside(image, pixels), clothes_of(image, pixels, ())) == wanted
    assert lookalike_of(colours_beside(np.full_like(image, 225), pixels), clothes_of(image, pixels, ())) == "all round"
    image[50:, left_px : left_px + 50] = 170
    neighbours = neighbours_of(colours_beside(image, pixels), clothes_of(image, pixels, ()))
    assert {round(one.colour[0], 1) for one in neighbours} == ({5.3} if wanted == "apart" else set())


@pytest.mark.parametrize("contrast", [100, 0])
def test_the_camera_s_motion_is_the_background_s_and_never_a_walker_s(contrast):
    rng, motion = np.random.default_rng(0), CameraMotion()
    ground = cv2.resize(70 + (contrast * rng.random((60, 100, 3))).astype(np.uint8), (700, 420))
    walker = cv2.resize(rng.integers(256, size=(40, 12, 3), dtype=np.uint8), (110, 360))
    for left, x in ((30, 200), (24, 185)):
        image = ground[30:390, left : left + 640].copy()
        image[:, x : x + 110] = walker
        shift_px = motion.shift_px(image)
    assert shift_px == pytest.approx((6 * bool(contrast), 0), abs=1.5)


def test_in_rendered_depth_the_operator_keeps_their_id_through_a_crossing_on_a_shaking_camera(tmp_path):
    done = signed("wave", fps=15, rest_s=1.5, neck=(0, -0.2, 3.0))
    walker = Walker.random(np.random.default_rng(0), floor_y(done.signer), 0, 2.0, 2.5)
    tall = replace(walker.signer, turn_rad=0, size=1.1, neck=(0, -0.3, 2.0))
    clip = filmed(done, walkers=[replace(walker, signer=tall, metres_a_second=0.4)])
    profile = profile_of(tmp_path, '[commands]\nfind_people = true\nsentences = {clap = "go"}')
    pipeline, distances = Pipeline("motions", profile=profile), []
    for t, depth_mm in zip(clip.t, clip.depth, strict=True):
        shaken = np.roll(depth_mm, np.rint(4 * np.sin(np.array([17, 14]) * t)).astype(int), (0, 1))
        pipeline.process(Frame(t, depth_mm=shaken, intrinsics=clip.intrinsics))
        distances.append({one.id: np.nanmax(one.joints[:, 2], initial=0) for one in pipeline.observation.people})
    (operator,) = (who for who, distance_m in distances[5].items() if distance_m > 2.6)
    own = [seen.get(operator) for seen in distances[5:]]
    assert None in own and all(own[-10:]) and min(filter(None, own)) > 2.6


def test_a_device_without_the_body_models_still_takes_gestures_and_says_so(monkeypatch):
    def offline(_):
        raise InputError("the models", "they can't be downloaded", "Fetch them.")

    monkeypatch.setattr(EngineSet, "people", offline)
    (status,) = of_type(
        Pipeline("gestures", profile="rover").process(Frame(0, np.zeros((48, 64, 3), np.uint8))), "status"
    )
    assert status["state"] == "not_applied" and "only by the hand" in status["detail"]
