"""Where frames come from. A source is one or more streams, each with a clock of its own."""

from signloop.edge.sources.clips import clip_stream
from signloop.edge.sources.opening import Source, entry_streams, open_source, read_clip
from signloop.edge.sources.settings import SourceSettings
from signloop.edge.sources.stream import Stream

__all__ = [
    "Source",
    "SourceSettings",
    "Stream",
    "clip_stream",
    "entry_streams",
    "open_source",
    "read_clip",
]
