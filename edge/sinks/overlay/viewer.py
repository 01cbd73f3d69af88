"""The window's own program: `viewer.py WIDTH HEIGHT` shows the BGR images on its input until either is closed."""

import os
import sys
import threading
from collections import deque

TITLE = "Signloop"
_QUIT_KEYS = (ord("q"), 27)


def main(width: int, height: int) -> None:
    import cv2
    import numpy as np

    newest = deque([np.zeros((height, width, 3), np.uint8)], maxlen=1)

    def read() -> None:
        while len(content := sys.stdin.buffer.read(width * height * 3)) == width * height * 3:
            newest.append(np.frombuffer(content, np.uint8).reshape(height, width, 3))

    cv2.namedWindow(TITLE, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)
    cv2.imshow(TITLE, newest.pop())
    print("ready", flush=True)
    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    while reader.is_alive() and cv2.waitKey(5) not in _QUIT_KEYS:
        if cv2.getWindowProperty(TITLE, cv2.WND_PROP_VISIBLE) == 0:
            break
        if newest:
            cv2.imshow(TITLE, newest.pop())


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
    # Python's own exit would wait for the input that the reader still holds.
    os._exit(0)
