"""OpenCV is slow to import and needs a system library, so only the sources that use it ask for it."""

from signloop.edge.core.errors import InputError


def require_opencv() -> None:
    try:
        import cv2
    except ImportError as error:
        remedy = "On Debian or Ubuntu, run 'sudo apt install libgl1 libglib2.0-0'."
        raise InputError("OpenCV", f"it can't be loaded ({error})", remedy) from error
    # What fails gets one message of ours, and not a page of theirs at each try. Newer releases moved the function.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
