"""Starting a kiosk that was taught a pack."""

import threading

import pytest
from fake_webcam import plug_in

from signloop.edge import InputError
from signloop.edge.core.options import RunOptions
from signloop.edge.formats.pack import write_pack
from signloop.edge.kiosk.serving import open_kiosk
from signloop.firmware_config.profile import load_profile


def test_a_camera_s_error_is_not_blamed_on_the_taught_pack(motions, tmp_path, monkeypatch):
    openings, profile = plug_in(monkeypatch, None, None), load_profile("desktop")
    with open_kiosk("127.0.0.1:0", [motions], profile, RunOptions(), tmp_path, threading.Event()) as kiosk:
        write_pack(kiosk.state.enrolment.packs.kept, motions.manifest, motions.contents)
        with pytest.raises(InputError, match="camera 0: it can't be opened"):
            kiosk.start("0")
    # A second opening would be a try with the given pack in place of the taught one.
    assert len(openings) == 1
