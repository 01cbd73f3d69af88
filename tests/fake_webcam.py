"""A stand-in for cv2.VideoCapture, the lowest call that we make to a webcam."""

import cv2


def plug_in(monkeypatch, *connections):
    """Each opening gives the next of `connections`: its images, or None for no camera. Returns the openings."""
    captures = []

    class Capture:
        def __init__(self, device, api):
            images = connections[len(captures)]
            self.device, self.asked, self.is_released = device, {}, False
            self.images = None if images is None else iter(images)
            captures.append(self)

        def isOpened(self):
            return self.images is not None

        def set(self, setting, value):
            self.asked[setting] = value

        def get(self, setting):
            return {cv2.CAP_PROP_FPS: 25.0}[setting]

        def read(self):
            assert not self.is_released
            image = next(self.images, None)
            return image is not None, image

        def release(self):
            self.is_released = True

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    return captures
