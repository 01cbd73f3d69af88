"""The stages of `ss-roi` apart: python -m benchmarks.ss_roi_stages DATA."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.gestures import pasted, split, ss_roi_pack
from signloop.edge.backends import load_networks
from signloop.edge.formats.settings.gestures import CLASSIFIER
from signloop.edge.perception.engines import ss_roi
from signloop.edge.perception.loading.gestures import load_svm
from signloop.kernels.boxes import overlaps, suppress
from signloop.training.gestures.svm import View


def ranking(views: Sequence[View], svm: ss_roi.Svm, descriptor: ss_roi.Descriptor) -> str:
    """How often the SVM's best box is the hand, and how often one of its best five is."""
    hits = []
    for view in views:
        kept = suppress(
            view.boxes, svm.decide(descriptor(view.image, view.boxes)), *ss_roi.FORMS["colour-2"].suppression
        )
        hits.append((view.ious[kept[0]] >= 0.5, view.ious[kept].max() >= 0.5))
    return "first {:.1%}, among five {:.1%}".format(*np.mean(hits, axis=0))


def stages(data: Path) -> None:
    pack, tests = ss_roi_pack(data / "nus2"), list(pasted(data, split(data / "nus2", "test")))
    svm, form = load_svm(pack), ss_roi.FORMS[pack.manifest.features]
    engine, truths = ss_roi.SsRoiEngine(load_networks(pack)[CLASSIFIER], svm, form), [np.array(e.box) for _, e in tests]
    views = [View.of(one, ss_roi.candidates(one), box[None]) for (one, _), box in zip(tests, truths, strict=True)]
    recalls = [f"{np.mean([view.ious.max() >= iou for view in views]):.1%} at IoU {iou}" for iou in (0.5, 0.7)]
    print(f"Proposals: {np.mean([len(view.boxes) for view in views]):.0f} boxes, recall {', '.join(recalls)}")
    print(f"The SVM, with {len(svm.support)} support vectors: {ranking(views, svm, form.descriptor)}")
    right = [pack.labels[engine.name(image, np.array(entry.box))[0].argmax()] == entry.label for image, entry in tests]
    print(f"LeNet on the true boxes: {np.mean(right):.1%}")
    usual = np.median([entry.box for _, entry in pasted(data, split(data / "nus2", "train")[::5])], axis=0)
    print(f"A constant box: found {np.mean(overlaps(usual, np.array(truths)) >= 0.5):.1%}")


if __name__ == "__main__":
    stages(Path(sys.argv[1]).resolve())
