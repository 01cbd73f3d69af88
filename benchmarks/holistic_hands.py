"""MediaPipe Holistic's hands, in the peer's own environment: python holistic_hands.py FOLDER VIDEO...

Each video's go to FOLDER as a clip, left hand first. It prints the CPU seconds of all threads, without decoding.
"""

import sys
import time
from pathlib import Path

import cv2
import mediapipe
import numpy as np

folder, *videos = map(Path, sys.argv[1:])
folder.mkdir(parents=True, exist_ok=True)
cpu_s = 0.0
with mediapipe.solutions.holistic.Holistic() as holistic:
    for path in videos:
        video, images, hands = cv2.VideoCapture(str(path)), [], []
        while (read := video.read())[0]:
            images.append(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB))
        # A blank image loads the models and makes it forget the last video, outside the timing.
        holistic.process(np.zeros_like(images[0]))
        began, aspect = time.process_time(), images[0].shape[1] / images[0].shape[0]
        for seen in map(holistic.process, images):
            for hand in (seen.left_hand_landmarks, seen.right_hand_landmarks):
                hands.append([(p.x * aspect, p.y) for p in hand.landmark] if hand else np.full((21, 2), np.nan))
        cpu_s += time.process_time() - began
        t = np.arange(len(images)) / video.get(cv2.CAP_PROP_FPS)
        np.savez(folder / f"{path.stem}.npz", t=t, hands=np.reshape(hands, (-1, 2, 21, 2)).astype(np.float32))
print(cpu_s)
