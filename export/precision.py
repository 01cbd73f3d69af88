"""Making each variant with as few layers in float as the gate allows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial

from signloop.export.gate import Fault, Gate, Measurement, Models
from signloop.export.layers import Reducible
from signloop.export.variants import VARIANTS
from signloop.training.trained import TrainedNetwork


@dataclass(frozen=True)
class Passed:
    """A variant that may go into a pack. `float_layers` names only the networks that have some."""

    models: Models
    float_layers: dict[str, list[str]]
    measurements: dict[str, Measurement]


class Converter:
    """`note` is told what is going on, a sentence at a time."""

    def __init__(self, networks: Mapping[str, TrainedNetwork], gate: Gate, note: Callable[[str], None]) -> None:
        self._networks, self._gate, self._note = networks, gate, note
        self._floats: dict[Callable[..., bytes], Models] = {}

    def convert(self, variant: str) -> Passed | Fault:
        self._note(f"Making and checking {variant}.")
        to_float, reducer = VARIANTS[variant].to_float, VARIANTS[variant].reducer
        if to_float not in self._floats:
            self._floats[to_float] = {name: to_float(n.module, n.samples[0]) for name, n in self._networks.items()}
        floats = self._floats[to_float]
        if reducer is not None:
            reducibles = {name: reducer(model, self._networks[name].samples) for name, model in floats.items()}
            return self._reduce(variant, floats, reducibles)
        result = self._gate.check(variant, floats)
        return result if isinstance(result, Fault) else Passed(floats, {}, result)

    def _reduce(self, variant: str, floats: Models, reducibles: Mapping[str, Reducible]) -> Passed | Fault:
        """After each fault, the network that does most harm keeps twice as many layers in float, and at last all."""
        models = {name: reducible.reduced(()) for name, reducible in reducibles.items()}
        kept: dict[str, list[str]] = {}
        steps: dict[str, Iterator[list[str]]] = {}

        @cache
        def harm(backend: str, name: str, model: bytes) -> tuple[float, float]:
            return self._gate.loss_alone(variant, backend, name, model), self._gate.drift(variant, backend, name, model)

        while isinstance(result := self._gate.check(variant, models), Fault):
            backend, reduced = result.backend, [name for name in models if models[name] != floats[name]]
            suspects = [name for name in reduced if result.network in (None, name)]
            if not suspects:
                return result
            name = suspects[0] if len(suspects) == 1 else max(suspects, key=lambda n: harm(backend, n, models[n]))
            reducible, drift = reducibles[name], partial(self._gate.drift, variant, backend, name)
            kept[name] = next(steps.setdefault(name, _ever_more_layers(reducible, drift)))
            is_whole = len(kept[name]) == len(reducible.layers)
            if is_whole and reduced == [name]:
                return result  # It would be the float variant under another name.
            models[name] = floats[name] if is_whole else reducible.reduced(kept[name])
            self._note(
                f"On {backend}, {result.cause}. "
                f"Keeping {len(kept[name])} of the {len(reducible.layers)} layers of '{name}' in float."
            )
        return Passed(models, kept, result)


def _ever_more_layers(reducible: Reducible, drift: Callable[[bytes], float]) -> Iterator[list[str]]:
    """The 1, 2, 4... most sensitive: those that move the outputs most when they alone are reduced."""
    layers = list(reducible.layers)
    ranked = sorted(layers, key=lambda layer: -drift(reducible.reduced(set(layers) - {layer})))
    count = 1
    while True:
        yield [layer for layer in layers if layer in ranked[:count]]
        count *= 2
