"""What the options of `train gestures` and its data set decide, and which of them don't go together."""

from collections.abc import Sequence
from typing import cast, get_args

from signloop.edge.core.errors import InputError
from signloop.edge.core.options import File
from signloop.edge.formats.dataset import NO_SIGN
from signloop.edge.formats.files import name_key
from signloop.edge.formats.image_set import ImageEntry
from signloop.edge.formats.pack import GESTURES_STARTER, LEARNED_STARTER, STARTER_PACKS, Pack, PackLike, load_starter
from signloop.edge.formats.settings.gestures import MAX_GESTURES, Method
from signloop.edge.perception.loading.gestures import check_gestures_pack
from signloop.training.gestures.learned import WIDTH
from signloop.training.gestures.photos import ANY_HAND, usual_label
from signloop.training.gestures.published_networks import WIDTHS


def origin(
    method: str | None, parent: Pack | None, fresh: bool, width: int | None, add: bool
) -> tuple[Method, Pack | None, int]:
    """The method, the pack to start from and the width. `learned` and `landmarks` each have a starter pack."""
    if method not in (None, *get_args(Method)):
        raise InputError(f"method '{method}'", "there is none by that name", f"Choose {', '.join(get_args(Method))}.")
    if fresh and parent is not None:
        raise InputError(parent.folder, "--fresh starts from no pack", "Give --from or --fresh.")
    is_starter = parent is None or parent.folder == STARTER_PACKS / GESTURES_STARTER
    if is_starter and not fresh and width in (None, WIDTH):
        if method == "landmarks" or (method is None and add):
            parent = load_starter(GESTURES_STARTER)
        elif method in (None, "learned"):
            parent = load_starter(LEARNED_STARTER)
    if parent is None:
        return cast(Method, method or "learned"), None, width or WIDTHS.get(method or "learned", WIDTH)
    check_gestures_pack(parent)
    stored = next(iter(parent.manifest.networks.values()))
    own = {"method": parent.gestures.method, "width": stored.settings.get("width", WIDTH)}
    for name, asked in (("method", method), ("width", width)):
        if asked not in (None, own[name]):
            raise InputError(parent.folder, f"its {name} is {own[name]}, not {asked}", f"Leave the {name} out.")
    return parent.gestures.method, parent, cast(int, own["width"])


def check_options(
    method: Method, parent: Pack | None, add: bool, skin: File | None, mesh: File | None, pose: PackLike | None
) -> None:
    if pose is not None and (add or method not in ("learned", "landmarks")):
        raise InputError("--pose", f"it does not go with {'--add' if add else method}", "Leave one of them out.")
    for option, is_given, its_methods in (
        ("add", add, ("learned", "landmarks")),
        ("mesh", mesh, ("learned",)),
        ("skin", skin, ("skin-cnn",)),
    ):
        if is_given and method not in its_methods:
            cause = f"it is for the method {' or '.join(its_methods)}, not {method}"
            raise InputError(f"--{option}", cause, "Leave it out.")
    if add and mesh is not None:
        raise InputError("--mesh", "--add trains no network", "Leave one of them out.")
    if add and parent is None:
        raise InputError("--add", "there is no pack to add to", "Leave out --fresh and --width.")


def labels_to_learn(dataset: File, taught: Sequence[ImageEntry], kept: Pack | None) -> tuple[str, ...]:
    own = {usual_label(entry) for entry in taught} - {ANY_HAND}
    if len(own) < 2 - (kept is not None) or own == {NO_SIGN} or len(own) > MAX_GESTURES:
        cause = f"the number of labels in its train split is {len(own)}"
        remedy = f"Give photos of 2 to {MAX_GESTURES} labels, or use --add to keep the starter pack's gestures too."
        raise InputError(dataset, cause, remedy)
    before = () if kept is None else kept.labels[:-1]
    return (
        *before,
        *sorted(label for label in own - {NO_SIGN} if name_key(label) not in map(name_key, before)),
        NO_SIGN,
    )
