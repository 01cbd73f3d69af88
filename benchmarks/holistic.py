"""MediaPipe Holistic's CPU time a frame. It runs in the peer's own environment: python holistic.py VIDEO..."""

import sys
import time

import cv2
import mediapipe

cpu_s = frames = found = 0
for path in sys.argv[1:]:
    video, images = cv2.VideoCapture(path), []
    while (read := video.read())[0]:
        height, width = read[1].shape[:2]
        margin = max(width - height * 4 // 3, 0) // 2
        images.append(cv2.cvtColor(cv2.resize(read[1][:, margin : width - margin], (640, 480)), cv2.COLOR_BGR2RGB))
    with mediapipe.solutions.holistic.Holistic() as holistic:
        holistic.process(images[0])
        began = time.process_time()
        found += sum(holistic.process(image).pose_landmarks is not None for image in images[1:])
        cpu_s, frames = cpu_s + time.process_time() - began, frames + len(images) - 1
print(1e3 * cpu_s / frames, found / frames)
