"""What a masks pack stores beside its networks."""

from pydantic import BaseModel, ConfigDict, Field

# The backbone with the RPN, and the heads. A pack without the MaskIoU head lacks the last.
BACKBONE, BOXES, MASKS, MASK_IOU = "backbone", "boxes", "masks", "mask-iou"


class MaskSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    # The least confidence at which a gesture may start a command.
    min_confidence: float = Field(ge=0, le=1)
    # How long after its frame a result lands, in stream time.
    takes_s: float = Field(gt=0, le=10)
    # Whether doubtful hands are read again, enlarged and mirrored.
    second_look: bool = False
