"""A gestures pack before the export gate: its networks, and the share of images that it gets wrong."""

import os
from collections.abc import Sequence

from torch import nn

from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.formats.files import name_key
from signloop.edge.formats.image_set import ImageEntry, load_image_set
from signloop.edge.formats.pack import Manifest, Pack
from signloop.edge.formats.settings.gestures import CLASSIFIER, DETECTOR
from signloop.edge.perception.engine import FOUND
from signloop.edge.perception.engines.ss_roi import FORMS, SsRoiEngine, edge_box
from signloop.edge.perception.loading.gestures import check_gestures_pack, gesture_engine_of
from signloop.training.gestures.networks import Classifier, Detector
from signloop.training.gestures.photos import Photo, by_image, read_photo, smaller
from signloop.training.gestures.published_networks import NETWORKS
from signloop.training.pose.labels import Labelled
from signloop.training.pose.task import POSE, pose_networks
from signloop.training.task import Drift, Networks, Task, Trial
from signloop.training.trained import probability_drift, relative_drift


def _networks(pack: Pack) -> dict[str, tuple[nn.Module, Drift]]:
    check_gestures_pack(pack)
    method, stored = pack.gestures.method, pack.manifest.networks
    if method == "landmarks":
        return pose_networks(pack)
    if method != "learned":
        return {CLASSIFIER: (NETWORKS[method](**stored[CLASSIFIER].settings), probability_drift)}
    return {
        name: (kind(**stored[name].settings), relative_drift)
        for name, kind in ((DETECTOR, Detector), (CLASSIFIER, Classifier))
    }


def _entries(manifest: Manifest, dataset: str | os.PathLike[str]) -> list[ImageEntry]:
    known = set(map(name_key, manifest.labels))
    return [entry for entry in load_image_set(dataset) if name_key(entry.label) in known]


def _trial(manifest: Manifest, entries: Sequence[ImageEntry], count: int) -> Trial:
    if manifest.pose is not None:
        # Its classifier is no network, and is not exported. So the landmarks are compared.
        return POSE.trial(manifest, [Labelled(path, ()) for path in by_image(entries)], count)
    photos = [smaller(read_photo(rows)) for rows in list(by_image(entries).values())[:count]]
    # Its SVM is no network, and is not exported. So LeNet is tried on the true boxes.
    on_boxes = manifest.gestures is not None and manifest.gestures.method == "ss-roi"
    photos = [photo for photo in photos if photo.labels or not on_boxes]

    def named(networks: Networks, photo: Photo) -> str:
        if on_boxes:
            box = photo.boxes[0] if photo.is_boxed else edge_box(photo.image)
            engine = SsRoiEngine(networks[CLASSIFIER], None, FORMS[manifest.features])
            return manifest.labels[engine.name(photo.image, box)[0].argmax()]
        seen = gesture_engine_of(manifest, networks).read_still(photo.image)
        return manifest.labels[seen[0].label] if seen and seen[0].presence >= FOUND else NO_SIGN

    def share_wrong(networks: Networks) -> float:
        wrong = [name_key(named(networks, photo)) not in map(name_key, photo.labels or [NO_SIGN]) for photo in photos]
        return sum(wrong) / len(wrong)

    return Trial(len(photos), share_wrong)


GESTURES = Task("pictures wrong", "images of the pack's gestures", 300, _networks, _entries, _trial)
