"""Other makers' rigged hands: LibHand's, which has a photo for its skin, and MakeHuman's."""

import json
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from signloop.edge.core.errors import InputError
from signloop.edge.perception.canonical import to_canonical
from signloop.simulation.hands.rig import BONES, FOREARM, FOREARM_M, LENGTH_M, PALM, Rig

_RIG, _TEXTURE = "libhand_rig.npz", "hand_texture.png"
_MAKEHUMAN_FILES = ("default.mhskel", "default_weights.mhw")
# LibHand's first finger is the little one.
_OUR_BONES = {f"finger{5 - bone // 3}joint{bone % 3 + 1}": bone for bone in range(15)}
_OUR_BONES |= {"root": FOREARM, "carpals": FOREARM}
_CUFF_M = 0.01


def load_rig(folder: Path) -> Rig:
    """`folder` holds LibHand's two files, a folder `libhand` with them, or MakeHuman's `3dobjs` and `rigs`."""
    folder = folder / "libhand" if (folder / "libhand").is_dir() else folder
    try:
        if (folder / "3dobjs").is_dir():
            return _makehuman(folder)
        with np.load(folder / _RIG, allow_pickle=False) as stored, Image.open(folder / _TEXTURE) as image:
            return _libhand(dict(stored), np.asarray(image.convert("RGB"))[..., ::-1])
    except (OSError, ValueError, LookupError, zipfile.BadZipFile) as error:
        raise InputError(
            folder, f"it has no usable rigged hand ({error})", f"Give a folder with {_RIG} and {_TEXTURE}."
        ) from error


def _libhand(stored: dict[str, np.ndarray], texture: np.ndarray) -> Rig:
    places = stored["bind_world"][stored["kp_bone"]]
    landmarks = np.einsum("kij,kj->ki", places[:, :3, :3], stored["kp_offset"]) + places[:, :3, 3]
    vertices, landmarks = _in_hand_frame(stored["vertices"], landmarks)
    # The mesh ends just past the wrist, so its stump is drawn out into a forearm.
    past = ((vertices[:, 1] + _CUFF_M) / (vertices[:, 1].min() + _CUFF_M)).clip(0)
    vertices[:, 1] -= past * FOREARM_M
    vertices[:, ::2] *= 1 + 0.5 * past[:, None]
    bones = [_OUR_BONES.get(name, PALM) for name in stored["bone_names"].tolist()]
    columns, rows = (stored["uv"].clip(0, 1) * np.subtract(texture.shape[1::-1], 1)).round().astype(int).T
    albedo = (texture[rows, columns] / 255) ** 2.2
    tint = albedo / np.median(albedo, axis=0).clip(1e-3)
    return Rig.of(vertices, stored["faces"], tint, stored["weights"] @ np.eye(BONES)[bones], landmarks)


def _makehuman(folder: Path) -> Rig:
    """The right hand and forearm of its whole body."""
    lines = [line.split() for line in (folder / "3dobjs" / "base.obj").read_text("utf-8").splitlines() if line.strip()]
    body = np.array([line[1:4] for line in lines if line[0] == "v"], np.float64)
    quads, group = [], ""
    for kind, *cells in lines:
        group = cells[0] if kind == "g" else group
        if kind == "f" and group == "body":
            quads.append([int(cell.partition("/")[0]) - 1 for cell in cells])
    skeleton, skin = (json.loads((folder / "rigs" / name).read_bytes()) for name in _MAKEHUMAN_FILES)
    fingers = [f"finger{bone // 3 + 1}-{bone % 3 + 1}.R" for bone in range(15)]
    ends = [("wrist.R", "head")]
    for bone, name in enumerate(fingers):
        ends += [(name, "head"), (name, "tail")][: 1 + (bone % 3 == 2)]
    landmarks = np.array([body[skeleton["joints"][skeleton["bones"][name][end]]].mean(axis=0) for name, end in ends])
    ours = {name: bone for bone, name in enumerate(fingers)} | {"lowerarm01.R": FOREARM, "lowerarm02.R": FOREARM}
    ours |= dict.fromkeys(["wrist.R", *(f"metacarpal{number}.R" for number in range(1, 5))], PALM)
    weights = np.zeros((len(body), BONES))
    for name, bone in ours.items():
        for vertex, weight in skin["weights"][name]:
            weights[vertex, bone] += weight
    corners = np.array(quads)[(weights.sum(axis=1)[quads] > 0.5).all(axis=1)]
    kept, faces = np.unique(np.concatenate([corners[:, :3], corners[:, [0, 2, 3]]]), return_inverse=True)
    vertices, landmarks = _in_hand_frame(body[kept], landmarks)
    return Rig.of(vertices, faces.reshape(-1, 3), np.ones(vertices.shape), weights[kept], landmarks)


def _in_hand_frame(vertices: np.ndarray, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    length = np.linalg.norm(np.diff(landmarks[[0, 9, 10, 11, 12]], axis=0), axis=1).sum()
    axes = to_canonical(landmarks)[1] * LENGTH_M / length
    return (vertices - landmarks[0]) @ axes, (landmarks - landmarks[0]) @ axes
