"""The starter pack `signals`: the network that names signals, and the body network tuned for suits."""

import os
from functools import cache, partial

import numpy as np
import torch
from torch.nn import functional

from signloop.calibration.int8_ranges import range_samples
from signloop.edge.core.clip import Modalities
from signloop.edge.formats.pack import TrainingRecord, load_starter
from signloop.edge.perception.body.view import BODY
from signloop.edge.recognisers.signals.window import KIND, NETWORK, SIGNALS
from signloop.kernels.joint_maps import fold_views
from signloop.training.body.network import BodyNetwork, body_loss
from signloop.training.body.recipe import rendered_views, view_batch
from signloop.training.loop import Stage, Trainer, check_limits, open_trainer
from signloop.training.signals.network import SignalNetwork
from signloop.training.signals.suits import marshal_views
from signloop.training.signals.trial import signals_trial
from signloop.training.signals.windows import Windows
from signloop.training.trained import TrainedNetwork, TrainedPack, relative_drift
from signloop.training.weights import read_weights

_WIDTH, _PEOPLE, _UPDATES, _BATCH = 64, 2000, 9000, 256
# Ordinary people indoors, and places with nobody, keep the body network from forgetting them.
_MARSHALS, _INDOORS, _BODY_UPDATES = 1000, 400, 1500
_GATE_PEOPLE, _GATE_WINDOWS = 25, 1000


def train_starter_signals(
    effort: float = 1.0,
    seed: int = 0,
    device: str = "auto",
    checkpoints: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> TrainedPack:
    check_limits(effort=effort, seed=seed)
    with open_trainer(seed, device, progress) as trainer:
        trainer = trainer.resuming(checkpoints, (KIND, effort))
        (body, settings), network = tuned_body(trainer, effort), signal_network(trainer, effort)
    rng = np.random.default_rng([seed, 2])
    features, classes = Windows.simulate(_GATE_PEOPLE, rng).draw(rng, _GATE_WINDOWS)
    views, cells = marshal_views(_GATE_PEOPLE, rng)
    networks = {
        NETWORK: TrainedNetwork(network.cpu(), {"width": _WIDTH}, range_samples(features[:, None], 300)),
        BODY: TrainedNetwork(body.cpu(), settings, range_samples(fold_views(views)[:, None], 200), relative_drift),
    }
    people = _scaled(_PEOPLE, effort)
    record = TrainingRecord(
        data="simulated marshals", terms="Simulated by Signloop; Apache-2.0", clips=people, people=people, seed=seed
    )
    trial = signals_trial(features, classes, views, cells)
    return TrainedPack(
        KIND, "arm-window-1", SIGNALS, Modalities(), networks, record, lambda _: trial, trainer.rank == 0
    )


def signal_network(trainer: Trainer, effort: float) -> SignalNetwork:
    windows = cache(lambda: Windows.simulate(_scaled(_PEOPLE, effort), np.random.default_rng([trainer.seed, 0])))
    torch.manual_seed(trainer.seed)
    network, stage = SignalNetwork(_WIDTH), Stage(NETWORK, _scaled(_UPDATES, effort), 6e-3)
    loss = partial(functional.cross_entropy, label_smoothing=0.005)
    trainer.fit(network, stage, lambda rng, processes: windows().draw(rng, _BATCH // processes), loss)
    return network


def tuned_body(trainer: Trainer, effort: float) -> tuple[BodyNetwork, dict[str, int]]:
    # Examples are made when first needed, so a run that is resumed after a stage makes none for it.
    @cache
    def rendered() -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng([trainer.seed, 1])
        indoors = rendered_views(_scaled(_INDOORS, effort), rng, trainer.console)
        views, cells = map(np.concatenate, zip(indoors, marshal_views(_scaled(_MARSHALS, effort), rng), strict=True))
        return views, cells

    start = load_starter(BODY)
    files = start.manifest.networks[BODY]
    network, stage = BodyNetwork(**files.settings), Stage(BODY, _scaled(_BODY_UPDATES, effort), 1.5e-3, 0.03)
    network.load_state_dict(read_weights(start, BODY))
    trainer.fit(network, stage, lambda rng, processes: view_batch(*rendered(), rng, processes), body_loss)
    return network, files.settings


def _scaled(count: int, effort: float) -> int:
    return max(round(count * effort), 2)
