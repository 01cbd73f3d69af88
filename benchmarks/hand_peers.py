"""MediaPipe Hands, or OpenCV's selective search, in their own environment: python hand_peers.py JOB INPUT OUTPUT."""

import sys
import time

import cv2
import mediapipe
import numpy as np

job, images, results = sys.argv[1], list(np.load(sys.argv[2]).values()), []
with mediapipe.solutions.hands.Hands(job == "stills", 1 if job == "one-hand" else 2) as hands:
    hands.process(np.zeros_like(images[0]))
    began = time.process_time()
    for image in images:
        if job == "search":
            search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
            search.setBaseImage(image)
            search.switchToSelectiveSearchFast()
            results.append(search.process() @ np.array([(1.0, 0, 1, 0), (0, 1, 0, 1), (0, 0, 1, 0), (0, 0, 0, 1)]))
        else:
            found = hands.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).multi_hand_landmarks or []
            shares = np.reshape([[(point.x, point.y) for point in hand.landmark] for hand in found], (-1, 21, 2))
            results.append(shares * image.shape[1::-1])
    cpu_ms = 1e3 * (time.process_time() - began) / len(images)
np.savez(sys.argv[3], *results, cpu_ms=cpu_ms)
