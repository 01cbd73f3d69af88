import csv

import torch
from helpers import signed

from signloop.edge import save_clip
from signloop.edge.formats.pack import load_pack, write_pack
from signloop.edge.recognisers.signs.model import SignModel
from signloop.edge.recognisers.signs.recogniser import SignRecogniser
from signloop.export.gate import with_variant
from signloop.export.onnx import to_onnx
from signloop.export.onnx_reduced import OnnxInt8
from signloop.export.packing import unexported_pack


def write_dataset(folder, sentences, view=lambda clip: clip):
    with (folder / "index.csv").open("w", newline="") as index:
        rows = csv.writer(index)
        rows.writerow(["file", "person", "glosses", "split"])
        for take, text in enumerate(sentences):
            done = signed(text, seed=take + 1, rest_s=0.4, pace=0.9 + take % 5 / 20, left_handed=take % 5 == 0)
            save_clip(view(done.clip), folder / f"{take}.npz")
            rows.writerow([f"{take}.npz", f"p{take % 5}", text, "train"])
    return folder


def recogniser_of(trained):
    def function(module):
        return lambda values: module(torch.from_numpy(values)).detach().numpy()

    networks = {name: function(network.module) for name, network in trained.networks.items()}
    settings = trained.signs.model_copy(update={"min_confidence": 0})
    return SignRecogniser(SignModel(trained.labels, trained.inputs, settings, networks))


def onnx_pack(trained, folder, int8=False):
    """A pack with one ONNX variant, for networks whose slow conversion to TFLite another test covers."""
    models = {name: to_onnx(network.module, network.samples[0]) for name, network in trained.networks.items()}
    if int8:
        models = {name: OnnxInt8(model, trained.networks[name].samples).reduced(()) for name, model in models.items()}
    pack = with_variant(unexported_pack(trained, folder), "onnx-int8" if int8 else "onnx", models)
    write_pack(folder, pack.manifest, pack.contents)
    return load_pack(folder)
