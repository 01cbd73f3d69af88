"""What a pack stores beside its landmark networks."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

# The networks' stored names. The detector searches a whole image, and the landmarker reads one hand.
POSE_DETECTOR, LANDMARKER = "locator", "landmarker"
# The method `holistic` also finds people, reads one person's body, and centres a crop on the hand at a wrist.
PERSON_DETECTOR, BODY_LANDMARKER, HAND_RECROP = "person-detector", "body-landmarker", "hand-recrop"


class PoseSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    method: Literal["cascade", "mediapipe", "holistic"]
