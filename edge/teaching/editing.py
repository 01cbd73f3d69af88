"""Removing, renaming and adding a pack's signs. The networks stay as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from signloop.edge.core.errors import InputError
from signloop.edge.formats.files import name_key
from signloop.edge.formats.pack import Pack
from signloop.edge.formats.settings.signs import MAX_GLOSSES
from signloop.edge.recognisers.signs.prototypes import MAX_VARIANTS, taught_sign
from signloop.edge.recognisers.signs.vocabulary import Sign, with_signs
from signloop.edge.teaching.listing import checked_gloss
from signloop.edge.teaching.takes import Take

Pairs = Sequence[tuple[str, str]]
# Prototypes that are more alike than this come from the same take.
_SAME_TAKE = 0.995
_CLEARLY_LEFT = -0.25


def label_of(name: str, pack: Pack) -> str:
    """The pack's own spelling of a sign that a user typed."""
    labels, key = {_key(label): label for label in pack.labels}, _key(name)
    if key not in labels:
        near = "".join(f"The nearest is '{labels[one]}'. " for one in get_close_matches(key, labels, 1))
        raise InputError(f"'{name}'", f"{pack.name} has no such sign", f"{near}`signloop packs show` lists them.")
    return labels[key]


def new_names(pack: Pack, remove: Sequence[str], rename: Mapping[str, str]) -> dict[str, str]:
    """What each sign that stays is called from now on."""
    removed = {label_of(name, pack) for name in remove}
    names = {label: label for label in pack.labels if label not in removed}
    for old, new in rename.items():
        if (label := label_of(old, pack)) in removed:
            raise InputError(f"'{old}'", "it is to be both removed and renamed", "Choose one.")
        names[label] = checked_gloss(new, f"the new name of '{old}'")
    owners: dict[str, str] = {}
    for label, name in names.items():
        if owners.setdefault(name_key(name), label) != label:
            cause = f"both '{owners[name_key(name)]}' and '{label}' would have that name"
            raise InputError(f"'{name}'", cause, "Choose another name, or remove one of the two.")
    return names


def mirror_pairs(pack: Pack, names: Mapping[str, str], new: Pairs) -> Pairs:
    """Those of the pack's own that stay, under their `names`, and the `new` ones that don't contradict them."""
    kept = [(names[one], names[other]) for one, other in pack.signs.mirror_pairs if one in names and other in names]
    paired = {gloss for pair in kept for gloss in pair}
    return [*kept, *(pair for pair in new if paired.isdisjoint(pair))]


def by_right_handed_gloss(takes: Sequence[Take], pairs: Pairs) -> dict[str, list[Take]]:
    """A direction that the left hand signs is the mirror image of the opposite one, signed by the right."""
    groups: dict[str, list[Take]] = {}
    for take in takes:
        groups.setdefault(take.gloss, []).append(take)
    for pair in pairs:
        both = [*groups.get(pair[0], ()), *groups.get(pair[1], ())]
        first = [take for take in both if (take.gloss == pair[0]) != _is_left_handed(take)]
        if set(pair) <= set(groups) and 0 < len(first) < len(both):
            groups[pair[0]], groups[pair[1]] = first, [take for take in both if take not in first]
    return groups


def new_signs(groups: Mapping[str, Sequence[Take]], floor: float, pairs: Pairs) -> list[Sign]:
    directions = {gloss for pair in pairs for gloss in pair}
    signs = []
    for gloss, takes in groups.items():
        # Mirroring a direction until it agrees with the other takes would make it its opposite.
        mirrored = [_is_left_handed(take) for take in takes] if gloss in directions else None
        signs.append(taught_sign(gloss, [take.encoded for take in takes], floor, mirrored))
    return signs


def joined(kept: Sequence[Sign], new: Sequence[Sign]) -> list[Sign]:
    """New takes of a sign that is known become further ways to make it."""
    signs = {sign.label: sign for sign in kept}
    for sign in new:
        signs[sign.label] = _merged(signs[sign.label], sign) if sign.label in signs else sign
    return list(signs.values())


def edited_pack(pack: Pack, names: Mapping[str, str], signs: Sequence[Sign], pairs: Pairs, **changes: object) -> Pack:
    """`pack` with `signs`. Its sentences follow the `names` of its own signs, or go with them."""
    if not 0 < len(signs) <= MAX_GLOSSES:
        raise InputError("the pack", f"it would have {len(signs):,} signs", f"A pack has 1 to {MAX_GLOSSES:,}.")

    # No gloss has a space, so one marks the signs that go, even where a new sign takes their name.
    labels = {label: names.get(label, f" {label}") for label in pack.labels}
    sentences = tuple(tuple(labels[gloss] for gloss in sentence) for sentence in pack.signs.sentences)
    settings = pack.signs.model_copy(update={"sentences": sentences, "mirror_pairs": tuple(pairs)})
    manifest = pack.manifest.model_copy(update={"labels": tuple(labels.values()), "signs": settings})
    return with_signs(replace(pack, manifest=manifest), signs, **changes)


def _key(name: str) -> str:
    return name_key("_".join(name.split()))


def _is_left_handed(take: Take) -> bool:
    return take.encoded.encoding.lead < _CLEARLY_LEFT


def _merged(old: Sign, new: Sign) -> Sign:
    is_new = (new.prototypes[:, 0] @ old.prototypes[:, 0].T).max(axis=1) < _SAME_TAKE
    if not is_new.any():
        return old
    # The first ways and the latest are kept, so that a sign which is taught again and again stays cheap to match.
    later = np.concatenate([old.prototypes[MAX_VARIANTS:], new.prototypes[is_new]])[-3 * MAX_VARIANTS :]
    prototypes = np.concatenate([old.prototypes[:MAX_VARIANTS], later])
    usual = new if new.takes >= old.takes else old
    return replace(usual, prototypes=prototypes, floor=min(old.floor, new.floor), takes=old.takes + new.takes)
