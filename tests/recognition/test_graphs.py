"""Each graph, in float32 and in int8, against transformers with the same published weights."""

import re

import cv2
import numpy as np
import pytest
from safetensors.numpy import load_file
from skimage import data

from viewfill.imaging.boxes import Box
from viewfill.recognition import Models
from viewfill.recognition.checkpoints import CHECKPOINTS, DETR, SAM
from viewfill.recognition.detector import overlap

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

MOTORCYCLE = Box(130, 140, 950, 930)  # at 1024 x 1024, the one size at which SAM's positions are the published ones


@pytest.fixture(autouse=True)
def _one_thread():
    """Beside other tests, PyTorch's threads spend their time waiting for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def exact(models):
    return Models({each: each.path(None) for each in CHECKPOINTS}, exact=True)


def normalised(picture):
    levels = (picture / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.from_numpy(levels.astype(np.float32)).permute(2, 0, 1)[None]


def agreement(first, second):
    return ((first > 0) & (second > 0)).sum() / ((first > 0) | (second > 0)).sum()


def their_detr():
    """With transformers' own ResNet, since the published configuration asks for timm's."""
    config = transformers.DetrConfig(backbone_config=transformers.ResNetConfig(out_features=["stage4"]), num_labels=91)
    trunk = r"conv_encoder\.model\."
    renamings = {
        trunk + "conv1": "model.embedder.embedder.convolution",
        trunk + "bn1": "model.embedder.embedder.normalization",
        trunk + r"layer(\d)\.": lambda found: f"model.encoder.stages.{int(found[1]) - 1}.layers.",
        r"\.conv(\d)": lambda found: f".layer.{int(found[1]) - 1}.convolution",
        r"\.bn(\d)": lambda found: f".layer.{int(found[1]) - 1}.normalization",
        r"downsample\.0": "shortcut.convolution",
        r"downsample\.1": "shortcut.normalization",
        "out_proj": "o_proj",
        r"\.fc(\d)": r".mlp.fc\1",
    }
    state = {}
    for name, tensor in load_file(DETR.path(None)).items():
        for old, new in renamings.items():
            name = re.sub(old, new, name)
        state[name] = torch.from_numpy(tensor)
    model = transformers.DetrForObjectDetection(config).eval()
    assert not model.load_state_dict(state, strict=False).missing_keys
    return model


def test_the_detector(exact, models):
    picture = cv2.resize(data.stereo_motorcycle()[0], (480, 320), interpolation=cv2.INTER_AREA)
    with torch.inference_mode():
        theirs = their_detr()(normalised(picture))
    classes, boxes = exact._networks["detector"](picture=picture)
    np.testing.assert_allclose(classes, theirs.logits[0].softmax(-1), atol=2e-3)
    np.testing.assert_allclose(boxes, theirs.pred_boxes[0], atol=2e-3)

    (best, *_), (quick, *_) = (each.detect(picture, 480 * 320) for each in (exact, models))
    assert best.label == quick.label == "motorcycle"
    assert overlap(best.box, quick.box) > 0.9


def test_the_encoder_segmenter_memoriser_and_tracker(exact, models):
    """In one test, because each step starts from the last one's slow work."""
    frames = [cv2.resize(view, (1024, 1024)) for view in data.stereo_motorcycle()[:2]]
    model = transformers.Sam2VideoModel.from_pretrained(SAM.repository, revision=SAM.revision).eval()
    video = torch.cat([normalised(frame) for frame in frames])
    session = transformers.Sam2VideoInferenceSession(video, 1024, 1024, dtype=torch.float32)
    first, second = (exact.embed(frame, 1024) for frame in frames)
    mask = first.outline(MOTORCYCLE).mask

    session.add_mask_inputs(session.obj_id_to_idx(1), 0, torch.from_numpy(mask).float()[None, None])
    session.obj_with_new_inputs = [1]
    with torch.inference_mode():
        model(session, frame_idx=0)
        features = session.cache.get_vision_features(0)["vision_feats"]
        tracked = model(session, frame_idx=1)

        features = [*features[:2], features[2] + model.no_memory_embedding]
        planes = [
            each.permute(1, 2, 0).reshape(1, -1, side, side)
            for each, side in zip(features, (256, 128, 64), strict=True)
        ]
        still = transformers.Sam2Model.from_pretrained(SAM.repository, revision=SAM.revision).eval()
        boxed = still(image_embeddings=planes, input_boxes=torch.tensor([[MOTORCYCLE]]) - 0.5, multimask_output=False)
        points, roles = torch.tensor([[[[300.0, 400], [900, 100]]]]), torch.tensor([[[1, 0]]])
        clicked = still(image_embeddings=planes, input_points=points, input_labels=roles)

    single = first.outline(MOTORCYCLE)
    np.testing.assert_allclose(single.coarse, boxed.pred_masks[0, 0, 0], atol=0.02)
    for ours, theirs, quality in zip(
        first.alternatives(inside=[(300, 400)], outside=[(900, 100)]),
        clicked.pred_masks[0, 0],
        clicked.iou_scores[0, 0],
        strict=True,
    ):
        np.testing.assert_allclose(ours.coarse, theirs, atol=0.02)
        assert ours.quality == pytest.approx(float(quality), abs=1e-3)
    found = exact.remember(first, mask).find(second)
    np.testing.assert_allclose(found.coarse, tracked.pred_masks[0, 0], atol=0.2)  # they keep memories in bfloat16
    assert found.presence == pytest.approx(float(tracked.object_score_logits.sigmoid()), abs=1e-3)

    assert agreement(models.embed(frames[0], 1024).outline(MOTORCYCLE).coarse, single.coarse) > 0.93
    assert agreement(models.remember(first, mask).find(second).coarse, found.coarse) > 0.95
