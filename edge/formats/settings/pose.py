"""What a pack stores beside its landmark networks."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

# The networks' stored names. The detector searches a whole image, and the landmarker reads one hand.
POSE_DETECTOR, LANDMARKER = "locator", "landmarker"
# The method `holistic` also centres a crop on the hand at a wrist.
HAND_RECROP = "hand-recrop"
# The method `refined` stores only this one, and runs it after the two of the starter pack `hands`.
REFINER = "refiner"


class PoseSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    method: Literal["cascade", "mediapipe", "holistic", "tuned", "refined"]
    # Whether the starter pack `people` runs beside it, to find each hand's owner.
    with_people: bool = False
