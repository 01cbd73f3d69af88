"""Other makers' rigged hands: LibHand's, which has a photo for its skin, MakeHuman's and WebXR's."""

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
_WEBXR_FILE = "right.glb"
# Each finger but the thumb has one more joint than we do, inside the palm.
_WEBXR_LANDMARKS = [joint for joint in range(25) if joint not in (5, 10, 15, 20)]
_GLTF_TYPES = {5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}


def load_rig(folder: Path) -> Rig:
    """`folder` holds LibHand's two files or a folder `libhand`, MakeHuman's `3dobjs` and `rigs`, or WebXR's hand."""
    folder = folder / "libhand" if (folder / "libhand").is_dir() else folder
    try:
        if (folder / "3dobjs").is_dir():
            return _makehuman(folder)
        if (folder / _WEBXR_FILE).is_file():
            return _webxr((folder / _WEBXR_FILE).read_bytes())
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
    _draw_out_forearm(vertices)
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


def _webxr(glb: bytes) -> Rig:
    """The generic hand of the WebXR input profiles: one skinned mesh, with its joints in the standard's order."""
    length = int.from_bytes(glb[12:16], "little")
    scene, buffer = json.loads(glb[20 : 20 + length]), glb[28 + length :]

    def values(number: int) -> np.ndarray:
        accessor = scene["accessors"][number]
        view = scene["bufferViews"][accessor["bufferView"]]
        own = buffer[view["byteOffset"] : view["byteOffset"] + view["byteLength"]]
        return np.frombuffer(own, _GLTF_TYPES[accessor["componentType"]]).reshape(accessor["count"], -1)

    mesh = scene["meshes"][0]["primitives"][0]
    places, joints, shares = (values(mesh["attributes"][name]) for name in ("POSITION", "JOINTS_0", "WEIGHTS_0"))
    binds = np.linalg.inv(values(scene["skins"][0]["inverseBindMatrices"]).reshape(-1, 4, 4))
    vertices, landmarks = _in_hand_frame(places, binds[_WEBXR_LANDMARKS, 3, :3].astype(np.float64))
    bones = np.full(len(binds), PALM)
    bones[_WEBXR_LANDMARKS[1:]] = [3 * finger + min(joint, 2) for finger in range(5) for joint in range(4)]
    weights = (shares[..., None] * np.eye(BONES)[bones[joints]]).sum(axis=1)
    weights[vertices[:, 1] < -_CUFF_M] = np.eye(BONES)[FOREARM]
    _draw_out_forearm(vertices)
    return Rig.of(vertices, values(mesh["indices"]).reshape(-1, 3), np.ones(vertices.shape), weights, landmarks)


def _draw_out_forearm(vertices: np.ndarray) -> None:
    """For a mesh that ends just past the wrist."""
    past = ((vertices[:, 1] + _CUFF_M) / (vertices[:, 1].min() + _CUFF_M)).clip(0)
    vertices[:, 1] -= past * FOREARM_M
    vertices[:, ::2] *= 1 + 0.5 * past[:, None]


def _in_hand_frame(vertices: np.ndarray, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    length = np.linalg.norm(np.diff(landmarks[[0, 9, 10, 11, 12]], axis=0), axis=1).sum()
    axes = to_canonical(landmarks)[1] * LENGTH_M / length
    return (vertices - landmarks[0]) @ axes, (landmarks - landmarks[0]) @ axes
