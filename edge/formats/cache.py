"""Where things are kept that can be made or downloaded again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("SIGNLOOP_CACHE") or user_cache_path("signloop"))
