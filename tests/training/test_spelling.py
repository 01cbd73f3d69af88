from pathlib import Path

import numpy as np

from signloop.edge import load_pack
from signloop.edge.recognisers.spelling.shapes import check_spelling_pack
from signloop.export.packing import unexported_pack
from signloop.export.rebuilding import rebuild_networks
from signloop.export.reference import as_networks
from signloop.training.spelling.hands import rigged_hands
from signloop.training.spelling.starter import train_starter_fingerspelling
from signloop.training.spelling.task import shapes_trial


def test_the_recipe_learns_and_the_starter_packs_weights_can_be_exported_again():
    trained = train_starter_fingerspelling({}, effort=0.03, progress=False)
    check_spelling_pack(brief := unexported_pack(trained, Path("brief")))
    unseen = rigged_hands(5, np.random.default_rng(1))
    for pack, most_wrong in ((brief, 0.5), (load_pack("fingerspelling"), 0.12)):
        networks = as_networks({name: module for name, (module, _) in rebuild_networks(pack).items()})
        assert shapes_trial(unseen.landmarks, unseen.shapes).error(networks) < most_wrong
