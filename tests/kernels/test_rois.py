"""The kernels between Mask R-CNN's graphs, against ONNX Runtime's own operators."""

import cv2
import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper

from signloop.kernels.boxes import decode_boxes, suppress
from signloop.kernels.rois import SAMPLES, paste_mask, roi_align
from signloop.training.masks import aligning

SEEDS = st.integers(0, 2**32 - 1)


def operator(name, inputs, output_type, **attributes):
    described = [
        helper.make_tensor_value_info(key, helper.np_dtype_to_tensor_dtype(one.dtype), None)
        for key, one in inputs.items()
    ]
    node = helper.make_node(name, list(inputs), ["out"], **attributes)
    graph = helper.make_graph([node], name, described, [helper.make_tensor_value_info("out", output_type, None)])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)[0]


def some_boxes(rng, count, extent):
    """Some reach outside, and some are smaller than a cell."""
    corners = rng.uniform(-0.3 * extent, extent, (count, 2))
    return np.hstack([corners, corners + extent * rng.uniform(0.1, 1, (count, 2)) ** 2]).astype(np.float32)


@settings(max_examples=25)
@given(SEEDS, st.sampled_from([1, 8, 24]))
def test_roi_align_is_onnx_runtimes_on_the_device_and_in_training(seed, cells):
    rng = np.random.default_rng(seed)
    maps, boxes = rng.standard_normal((*rng.integers(1, 14, 2), 5), np.float32), some_boxes(rng, 4, 12)
    inputs = {"maps": maps.transpose(2, 0, 1)[None, :3].copy(), "boxes": boxes, "rows": np.zeros(4, np.int64)}
    sizes = {"output_height": cells, "output_width": cells, "sampling_ratio": SAMPLES}
    wanted = operator("RoiAlign", inputs, TensorProto.FLOAT, **sizes).transpose(0, 2, 3, 1)
    got = np.ones((4, cells, cells, 3), np.float32)
    for box, out in zip(boxes, got, strict=True):
        roi_align(maps, box.astype(np.float64), out)
    trained = aligning.roi_align(torch.from_numpy(maps[None, ..., :3]), torch.from_numpy(boxes[None]), cells)[0]
    assert got == pytest.approx(wanted, abs=1e-4) and trained.numpy() == pytest.approx(wanted, abs=1e-4)


@settings(max_examples=25)
@given(SEEDS, st.floats(0.05, 0.8), st.integers(1, 40))
def test_suppression_is_onnx_runtimes(seed, limit, most):
    rng = np.random.default_rng(seed)
    boxes, scores = some_boxes(rng, 60, 100), rng.permutation(60).astype(np.float32)
    inputs = {"boxes": boxes[None], "scores": scores[None, None], "most": np.array([most]), "iou": np.float32([limit])}
    wanted = operator("NonMaxSuppression", inputs, TensorProto.INT64)[:, 2]
    assert suppress(boxes.astype(np.float64), scores.astype(np.float64), limit, False, most).tolist() == wanted.tolist()


@settings(max_examples=25)
@given(SEEDS)
def test_a_pasted_mask_is_the_scores_resized_and_cut_to_the_image(seed):
    rng = np.random.default_rng(seed)
    scores, (x, y), (width, height) = (
        rng.standard_normal((6, 6), np.float32),
        rng.integers(-20, 50, 2),
        rng.integers(6, 60, 2),
    )
    wanted = np.full((200, 200), -1.0)
    wanted[y + 20 : y + 20 + height, x + 20 : x + 20 + width] = cv2.resize(scores, (int(width), int(height)))
    wanted = wanted[20:70, 20:80]
    got = paste_mask(scores, np.array([x, y, x + width, y + height], np.float64), 50, 60)
    assert (got == (wanted > 0))[np.abs(wanted) > 1e-3].all()


def test_deltas_move_and_scale_an_anchor_within_limits():
    anchors = np.array([(10.0, 20, 30, 60)] * 3)
    boxes = decode_boxes(anchors, np.array([(0, 0, 0, 0), (0.5, -0.25, np.log(2), np.log(0.5)), (0, 0, 1e9, -1e9)]))
    assert boxes[:2] == pytest.approx(np.array([(10, 20, 30, 60), (10, 20, 50, 40)]))
    assert np.isfinite(boxes).all() and (boxes[:, 2:] > boxes[:, :2]).all()
