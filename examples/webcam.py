"""Read gestures from OpenCV's frames: python examples/webcam.py [VIDEO]. Any key ends it."""

import sys
import time

import cv2

from signloop.edge import Frame, Pipeline, draw_observation

camera = cv2.VideoCapture(sys.argv[1] if sys.argv[1:] else 0)
with Pipeline(["gestures", "pose"]) as pipeline:
    while (image := camera.read()[1]) is not None and cv2.waitKey(1) < 0:
        for event in pipeline.process(Frame(t=time.monotonic(), colour=image)):
            if event["type"] == "hands" and event["pack"] == "gestures":
                print([hand["label"] for hand in event["hands"]])
        cv2.imshow("Signloop", draw_observation(image, pipeline.observation))
