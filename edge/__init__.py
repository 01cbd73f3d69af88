"""The device runtime. What `__all__` lists is public; the modules behind it are not."""

from signloop.edge.core.clip import Clip
from signloop.edge.core.errors import InputError
from signloop.edge.formats.clip import load_clip, save_clip
from signloop.edge.formats.pack import Pack, load_pack
from signloop.edge.runtime.running import run

__all__ = ["Clip", "InputError", "Pack", "load_clip", "load_pack", "run", "save_clip"]
