"""Gestures packs on whole photos: python -m benchmarks.gestures DATA [PROTOCOL...]."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.accuracy import main
from benchmarks.packs import OUT, relisted_images, trained
from signloop.edge import Pack
from signloop.edge.formats.image_set import ImageEntry, load_image_set
from signloop.edge.sources.image import read_colour
from signloop.training import evaluate

_SHOWN = ("accuracy", "found", "right_passed", "wrong_passed", "none_named", "unknown_passed")


def show(title: str, report: dict[str, Any]) -> None:
    shares = ", ".join(f"{key} {report[key]:.1%}" for key in _SHOWN if report[key] is not None)
    print(f"{title}: {report['images']} gestures, {shares}, {report['empty_masks']} empty masks", flush=True)


def split(dataset: Path, name: str) -> list[ImageEntry]:
    return [entry for entry in load_image_set(dataset) if entry.split == name]


def written(name: str, images: Iterable[tuple[np.ndarray, ImageEntry]]) -> Path:
    folder, entries = OUT / "data" / name, []
    folder.mkdir(parents=True, exist_ok=True)
    for number, (image, entry) in enumerate(images):
        entries.append(replace(entry, path=folder / f"{number}.png", split="test"))
        cv2.imwrite(str(entries[-1].path), image)
    return relisted_images(name, entries)


def pasted(data: Path, entries: Sequence[ImageEntry]) -> Iterable[tuple[np.ndarray, ImageEntry]]:
    """Each photo once, at 45 to 90% of what fits, anywhere on one of nus2's `none` test images at 320x240."""
    rng, empty = np.random.default_rng(0), [e for e in split(data / "nus2", "test") if e.box is None]
    for entry in {entry.path: entry for entry in entries if entry.box}.values():
        photo, canvas = (
            read_colour(entry.path),
            cv2.resize(read_colour(empty[rng.integers(len(empty))].path), (320, 240)),
        )
        scale = rng.uniform(0.45, 0.9) * min(240 / photo.shape[0], 320 / photo.shape[1])
        photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        top, left = rng.integers(np.subtract(canvas.shape[:2], photo.shape[:2]) + 1)
        canvas[top : top + photo.shape[0], left : left + photo.shape[1]] = photo
        yield canvas, replace(entry, box=tuple((scale * np.array(entry.box) + (left, top) * 2).tolist()))


def at_random(name: str, entries: Sequence[ImageEntry]) -> Path:
    test = set(np.random.default_rng(0).permutation(len(entries))[: len(entries) // 5].tolist())
    return relisted_images(name, (replace(e, split="test" if i in test else "train") for i, e in enumerate(entries)))


def nus(data: Path) -> None:
    pack, rng = trained(data / "nus2", kind="gestures"), np.random.default_rng(0)
    show("nus2", evaluate(pack, data / "nus2"))
    changes: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "grey": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
        "dark": lambda image: (image / 4 + rng.normal(0.5, 3, image.shape)).clip(0, 255).astype(np.uint8),
        "mirrored": lambda image: cv2.flip(image, 1),
    }
    for name, change in changes.items():
        photos = ((change(read_colour(e.path)), replace(e, box=None)) for e in split(data / "nus2", "test"))
        show(f"  {name}", evaluate(pack, written(f"nus2-{name}", photos)))
    show("  pasted", evaluate(pack, pasted_nus(data)))


def unknown(data: Path) -> None:
    left_out = np.random.default_rng(0).choice(list("abcdefghij"), 2, replace=False).tolist()
    entries = [e for e in load_image_set(data / "nus2") if e.split == "test" or e.label not in left_out]
    dataset = relisted_images("nus2-8-gestures", entries)
    show(f"nus2 without {' and '.join(left_out)}", evaluate(trained(dataset, kind="gestures"), dataset))


def skin_sets(data: Path) -> dict[str, Path]:
    """nus2 has only its 160x120 images here, as in the paper."""
    small = [e for e in load_image_set(data / "nus2") if e.box and not e.person.startswith("n")]
    return {
        "nus2 at random": at_random("nus2-small-random", small),
        "marcel at random": at_random("marcel-random", load_image_set(data / "marcel")),
        "nus2 by person": relisted_images("nus2-small-by-person", small),
    }


def skin_pack(dataset: Path) -> Pack:
    return trained(dataset, "--method", "skin-cnn", kind="gestures")


def skin(data: Path) -> None:
    for name, dataset in skin_sets(data).items():
        show(f"{name}, skin-cnn", evaluate(skin_pack(dataset), dataset))


def lenet_sets(data: Path) -> dict[str, Path]:
    dataset = data / "lis_letters"
    return {"at random": at_random("lis-random", load_image_set(dataset)), "by person": dataset}


def ss_roi_pack(dataset: Path) -> Pack:
    return trained(dataset, "--method", "ss-roi", kind="gestures")


def lenet(data: Path) -> None:
    for name, dataset in lenet_sets(data).items():
        show(f"lis_letters {name}, LeNet", evaluate(ss_roi_pack(dataset), dataset))


def pasted_nus(data: Path) -> Path:
    return written("nus2-pasted", pasted(data, split(data / "nus2", "test")))


def ssroi(data: Path) -> None:
    pack = ss_roi_pack(data / "nus2")
    print(f"nus2, ss-roi: accuracy {pack.manifest.scores['test']['accuracy']:.1%}")
    show("  pasted", evaluate(pack, pasted_nus(data)))


if __name__ == "__main__":
    main(__doc__, nus, unknown, skin, lenet, ssroi)
