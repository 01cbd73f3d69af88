"""A module for each published method. Its `row(data)` measures it, and its `stages()` shows it on a rendered hand."""

METHODS = ("sentences", "skin_cnn", "ss_roi", "cascade", "mask_rcnn")
