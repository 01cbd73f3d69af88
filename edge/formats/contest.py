"""The landmarks of the Kaggle contest `asl-signs`, as its data files hold them and its models take them."""

# A frame has MediaPipe Holistic's points. x and z are in image widths, and y is in image heights.
POINTS = 543
PARTS = {"face": slice(0, 468), "left_hand": slice(468, 489), "pose": slice(489, 522), "right_hand": slice(522, 543)}
# The contest states neither. Its signers held a phone upright, and their faces have their proportions at 3:4.
ASPECT, FPS = 3 / 4, 30.0
