"""Loading a pack's networks on one back end, with every fault as a message for the user."""

import numpy as np

from signloop.edge.backends.catalogue import Choice, Network
from signloop.edge.core.errors import InputError
from signloop.edge.formats.pack import Pack


def open_networks(pack: Pack, choice: Choice, threads: int) -> dict[str, Network]:
    """Each of the pack's networks, run once to warm it and to check its shapes."""
    backend = choice.backend
    try:
        module = backend.start()
    except Exception as error:  # each runtime has its own, with no common base
        raise InputError(f"back end '{choice.name}'", f"it can't start ({error})", backend.remedy) from error
    networks = {}
    for name, files in pack.manifest.networks.items():
        file = files.variants[choice.variant].name
        try:
            networks[name] = module.load(pack.contents[file], backend.library, threads)
            shape = networks[name](np.zeros(files.input_shape, np.float32)).shape
        except Exception as error:
            raise InputError(
                pack.folder / file,
                f"{backend.library} can't run it ({error})",
                "Use another back end, or train it again.",
            ) from error
        if shape != files.output_shape:
            raise InputError(pack.folder / file, f"it gives {shape}, not {files.output_shape}", "Train the pack again.")
    return networks
