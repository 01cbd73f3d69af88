"""What a pack stores beside its landmark networks."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

# The one searches a whole image, and the other reads one hand.
POSE_DETECTOR, LANDMARKER = "locator", "landmarker"


class PoseSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    method: Literal["cascade", "mediapipe"]
