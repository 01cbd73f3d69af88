"""Whether the Kinect's depth engine would get OpenGL 4.4.

The question is asked in a process of its own, since Xlib ends the process at any error, and a driver may hang.
"""

import ctypes
import json
import os
import re
import subprocess
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_ulong, c_void_p
from typing import Any

_NEEDED = (4, 4)
_LIMIT_S = 30
_GLX_DRAWABLE_TYPE, _GLX_PBUFFER_BIT, _GLX_RGBA_TYPE = 0x8010, 4, 0x8014
_GLX_PBUFFER_HEIGHT, _GLX_PBUFFER_WIDTH = 0x8040, 0x8041
_GL_RENDERER, _GL_VERSION = 0x1F01, 0x1F02
_DRIVER = "Install the graphics driver. On a Jetson it comes with JetPack."
_DISPLAY = (
    "The depth engine needs an X display, even with no screen. Turn on automatic login, set DISPLAY=:0, "
    "and let this user in at each login with `xhost +SI:localuser:USER`."
)


def opengl_state() -> tuple[str, str]:
    """What was found, and the remedy, which is empty if all is well."""
    try:
        done = subprocess.run([sys.executable, "-I", __file__], capture_output=True, text=True, timeout=_LIMIT_S)
    except subprocess.TimeoutExpired:
        return f"the display did not answer in {_LIMIT_S} s", "Switch to the graphical console, or restart the device."
    if done.returncode:
        return f"the driver failed ({' '.join(done.stderr.split())[-200:]})", _DRIVER
    detail, remedy = json.loads(done.stdout.splitlines()[-1])
    return detail, remedy


def _ask() -> tuple[str, str]:
    try:
        x11, gl = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libGL.so.1")
    except OSError as error:
        return str(error), "Install libgl1 and libx11-6, or give their packages to `signloop deploy --include`."
    name = os.environ.get("DISPLAY")
    if not name or not (display := c_void_p(_call(x11.XOpenDisplay, c_void_p, None))):
        return f"the display {name} can't be opened" if name else "DISPLAY is not set", _DISPLAY
    wanted, count = (c_int * 3)(_GLX_DRAWABLE_TYPE, _GLX_PBUFFER_BIT, 0), c_int()
    configurations = _call(
        gl.glXChooseFBConfig, POINTER(c_void_p), display, x11.XDefaultScreen(display), wanted, byref(count)
    )
    if not configurations or not count.value:
        return f"the display {name} has no OpenGL", _DRIVER
    first, size = c_void_p(configurations[0]), (c_int * 5)(_GLX_PBUFFER_WIDTH, 1, _GLX_PBUFFER_HEIGHT, 1, 0)
    buffer = c_ulong(_call(gl.glXCreatePbuffer, c_ulong, display, first, size))
    context = c_void_p(_call(gl.glXCreateNewContext, c_void_p, display, first, _GLX_RGBA_TYPE, None, 1))
    if not context or not gl.glXMakeContextCurrent(display, buffer, buffer, context):
        return f"the display {name} gives no OpenGL context", _DRIVER
    version, renderer = (_call(gl.glGetString, c_char_p, what).decode() for what in (_GL_VERSION, _GL_RENDERER))
    if tuple(map(int, re.findall("[0-9]+", version)[:2])) < _NEEDED:
        return f"the depth engine needs 4.4, and {renderer} has {version}", _DRIVER
    return f"{version} on {renderer}", ""


def _call(function: Any, result: Any, *arguments: object) -> Any:
    function.restype = result
    return function(*arguments)


if __name__ == "__main__":
    print(json.dumps(_ask()))
