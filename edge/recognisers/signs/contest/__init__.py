"""Models of the Kaggle contest `asl-signs`, which name one whole sign from MediaPipe Holistic's landmarks."""
