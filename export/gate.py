"""Comparing exported files with the PyTorch networks: output by output, and on the task's own score."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from signloop.edge.backends import BACKENDS, Network, load_networks
from signloop.edge.core.errors import InputError
from signloop.edge.formats.pack import Pack, StoredFile
from signloop.export.reference import as_networks, watched_trial
from signloop.export.variants import VARIANTS
from signloop.training.task import Networks, Trial
from signloop.training.trained import TrainedNetwork

# Each network's exported file.
Models = Mapping[str, bytes]


@dataclass(frozen=True)
class Comparison:
    """One network on one back end, over all its samples. `worst_drift` is the worst sample's."""

    drift: float
    worst_drift: float
    latency_ms: float


@dataclass(frozen=True)
class Measurement:
    """All of a variant's networks on one back end."""

    comparisons: dict[str, Comparison]
    error: float


@dataclass(frozen=True)
class Fault:
    """Why a variant does not pass. `network` is None if only the score shows it."""

    backend: str
    cause: str
    network: str | None


def with_variant(pack: Pack, variant: str, models: Models) -> Pack:
    """`pack` with those files as `variant`, and with only their networks."""
    contents, networks = dict(pack.contents), {}
    for name, model in models.items():
        stored, files = StoredFile.of(name + VARIANTS[variant].ending, model), pack.manifest.networks[name]
        contents[stored.name] = model
        networks[name] = files.model_copy(update={"variants": files.variants | {variant: stored}})
    return replace(pack, manifest=pack.manifest.model_copy(update={"networks": networks}), contents=contents)


def checking_backends(variant: str) -> list[str]:
    first, *others = VARIANTS[variant].backends
    return [first, *(name for name in others if not BACKENDS[name].absence())]


class Gate:
    """Outputs are compared on the networks' samples, and on what they get during the trial. `max_loss` is in points."""

    def __init__(self, pack: Pack, networks: Mapping[str, TrainedNetwork], trial: Trial, max_loss: float) -> None:
        self._pack, self._networks, self._trial, self._max_loss = pack, networks, trial, max_loss
        self.float_networks = as_networks({name: network.module for name, network in networks.items()})
        error, met = watched_trial(trial, self.float_networks)
        self._inputs = {
            name: np.concatenate([network.samples, met.get(name, network.samples[:0])])
            for name, network in networks.items()
        }
        self._wanted, comparisons = {}, {}
        for name, network in self.float_networks.items():
            self._wanted[name], latency_ms = _timed_outputs(network, self._inputs[name])
            comparisons[name] = Comparison(0.0, 0.0, latency_ms)
        self.reference = Measurement(comparisons, error)

    def check(self, variant: str, models: Models) -> dict[str, Measurement] | Fault:
        """The measurements on each back end, or else the first fault. Outputs come first, as they take less time."""
        comparisons: dict[str, dict[str, Comparison]] = {}
        for backend in checking_backends(variant):
            for name, model in models.items():
                try:
                    found = self._compare(variant, backend, name, model)
                except InputError as error:
                    return Fault(backend, f"'{name}' fails: {error.args[1]}", name)
                if not found.drift <= VARIANTS[variant].largest_drift:
                    return Fault(backend, f"'{name}' disagrees with the trained network by {found.drift:.1%}", name)
                comparisons.setdefault(backend, {})[name] = found
        measurements = {}
        for backend, compared in comparisons.items():
            measurements[backend] = Measurement(compared, self._trial.error(self.load(variant, backend, models)))
            if (loss := self.loss(measurements[backend].error)) > self._max_loss:
                return Fault(backend, f"it loses {loss:g} points, and the limit is {self._max_loss:g}", None)
        return measurements

    def loss(self, error: float) -> float:
        return round(100 * (error - self.reference.error), 2)

    def drift(self, variant: str, backend: str, name: str, model: bytes) -> float:
        """Of one network. It is infinite for a file that does not run, or gives NaN."""
        try:
            drift = self._compare(variant, backend, name, model).drift
        except InputError:
            return math.inf
        return math.inf if math.isnan(drift) else drift

    def loss_alone(self, variant: str, backend: str, name: str, model: bytes) -> float:
        """What one network's file loses while the others stay in PyTorch."""
        return self.loss(self._trial.error({**self.float_networks, **self.load(variant, backend, {name: model})}))

    def load(self, variant: str, backend: str, models: Models) -> Networks:
        return load_networks(with_variant(self._pack, variant, models), f"{backend}:{variant}")

    def _compare(self, variant: str, backend: str, name: str, model: bytes) -> Comparison:
        got, latency_ms = _timed_outputs(self.load(variant, backend, {name: model})[name], self._inputs[name])
        drift, wanted = self._networks[name].drift, self._wanted[name]
        return Comparison(drift(wanted, got), max(map(drift, wanted, got)), latency_ms)


def _timed_outputs(network: Network, inputs: np.ndarray) -> tuple[np.ndarray, float]:
    """With the CPU milliseconds of a call, which other programs hardly disturb."""
    began = time.process_time()
    # A back end may give the same buffer every time.
    outputs = [network(values).copy() for values in inputs]
    return np.stack(outputs), (time.process_time() - began) * 1e3 / len(inputs)
