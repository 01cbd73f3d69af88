"""Which command the operator page makes a pack with."""

import sys
from dataclasses import replace

import pytest
from invented import take

from signloop.edge import load_pack
from signloop.edge.core.options import RunOptions
from signloop.edge.formats.settings.signs import ContestSettings
from signloop.edge.kiosk.enrolment import training
from signloop.edge.kiosk.enrolment.enrolment import Enrolment
from signloop.edge.kiosk.visitor.presence import Presence
from signloop.firmware_config.profile import load_profile


@pytest.fixture(autouse=True)
def any_disk_and_no_lower_priority(monkeypatch):
    monkeypatch.setattr("signloop.edge.kiosk.enrolment.take_store.LEAST_FREE_MB", 0)
    monkeypatch.setattr("signloop.edge.kiosk.children.NICENESS", 0)


def enrolment_of(pack, folder, can_train):
    (folder / "profile.toml").touch()
    enrolment = Enrolment(folder, load_profile(folder / "profile.toml").kiosk, [pack], RunOptions(), Presence(1.0))
    enrolment.trainer.is_possible = can_train
    return enrolment


def trained(enrolment):
    enrolment.train()
    enrolment.trainer._running[1].join(300)
    return enrolment.report()


def test_one_sign_is_added_to_an_encoder_pack_without_the_train_extra(tmp_path):
    isl = load_pack("isl")
    enrolment = enrolment_of(isl, tmp_path, can_train=False)
    for seed in range(4):
        enrolment.take_store.add(take(0, seed), ("platform",), "")
    enrolment.take_store.add(replace(take(0), hands=take(0).hands * float("nan")), ("platform",), "")
    assert {entry.split for entry in enrolment.take_store.entries()} == {"train"}
    assert enrolment.report()["training"]["possible"]

    report = trained(enrolment)
    assert report["training"]["state"] == "done"
    assert (report["trained"]["labels"], report["trained"]["forgets"]) == ((*isl.labels, "platform"), [])
    assert "no hands were found" in report["training"]["warnings"][0]


@pytest.mark.parametrize("name", ["isl", "imported", "motions"])
def test_sentences_are_trained_from_the_given_pack_only_if_it_has_a_bilstm(tmp_path, monkeypatch, name):
    pack = load_pack("motions" if name == "imported" else name)
    if name == "imported":
        signs = pack.signs.model_copy(update={"contest": ContestSettings.model_construct()})
        pack = replace(pack, manifest=pack.manifest.model_copy(update={"signs": signs}))
    monkeypatch.setattr(training, "TRAIN", (sys.executable, "-c", "import sys; sys.exit(str(sys.argv[4:]))"))
    enrolment = enrolment_of(pack, tmp_path, can_train=True)
    enrolment.take_store.add(take(0), ("which", "platform"), "")
    options = [f"--from={pack.folder.absolute()}"] if name == "motions" else []
    assert trained(enrolment)["training"]["lines"] == [str(options)]
