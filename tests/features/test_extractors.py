import math
import sys
from importlib.util import find_spec
from pathlib import Path

import cv2
import joblib
import numpy as np
import pytest
from scipy.ndimage import median_filter
from scipy.spatial.distance import cdist

import bowlab
from bowlab import DenseSIFT, DINOv2, DoGSIFT, Features, HessianLaplace
from bowlab.features.packed import PackedDescriptors, pack
from tests import vlfeat
from tests.helpers import cut_patch, python

needs_vlfeat = pytest.mark.skipif(not vlfeat.AVAILABLE, reason="VLFeat (libvlfeat-dev) is absent")
needs_deep = pytest.mark.skipif(not find_spec("transformers"), reason="bowlab[deep] is absent")


def grey_of(images, index):
    return cv2.cvtColor(images.read(index).pixels, cv2.COLOR_RGB2GRAY)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("sigma", [2.5, 4, 7, 13])
def test_a_blob_is_found_at_its_place_and_scale(sigma, sign):
    y, x = np.mgrid[:200, :240]
    image = 0.5 + sign * 0.45 * np.exp(-((x - 131.3) ** 2 + (y - 88.6) ** 2) / (2 * sigma**2))
    features = HessianLaplace().extract([image])
    assert len(features) == 1
    np.testing.assert_allclose(features.positions[0], (131.3, 88.6), atol=0.05 * sigma)
    assert features.scales[0] / 6 == pytest.approx(sigma, rel=0.06)


@needs_vlfeat
def test_keypoints_and_descriptors_agree_with_vlfeats(toys):
    found, cosines = [], []
    for index in range(0, len(toys), 14):
        ours = HessianLaplace(max_keypoints=None).extract(toys[index])
        # VLFeat's thresholds are absolute, so it is given the image at unit contrast.
        grey = grey_of(toys, index) / np.ptp(median_filter(grey_of(toys, index), 5, mode="nearest"))
        theirs, sigmas = vlfeat.hessian_laplace(grey, 60)[0], ours.scales / 6
        near = cdist(theirs[:, :2], ours.positions) < 0.5 * theirs[:, 2:3]
        found += [*(near & (np.abs(np.log(theirs[:, 2:3] / sigmas)) < np.log(1.5))).any(axis=1)]
        at = np.column_stack([ours.positions, sigmas])
        cosines += [*(vlfeat.hessian_laplace(grey, at=at)[1] * ours.descriptors).sum(axis=1)]
    assert np.mean(found) > 0.75
    assert np.median(cosines) > 0.98


@needs_vlfeat
@pytest.mark.parametrize(("size", "step"), [(16, 8), (16, 5), (12, 6)])
def test_dense_sift_equals_vlfeats(size, step, toys):
    ours = DenseSIFT(size, step).extract(toys[0])
    centres, theirs = vlfeat.dense_sift(grey_of(toys, 0), step, size // 4, flat_window=True)
    np.testing.assert_array_equal(ours.positions, centres)
    assert (np.asarray(ours.descriptors) * theirs).sum(axis=1).min() > 0.999


@pytest.mark.parametrize("extractor", [HessianLaplace(oriented=True), DoGSIFT()], ids=repr)
def test_oriented_descriptors_and_patches_survive_a_turn(extractor, toys):
    pixels = toys.read(90).pixels[:193, :225]
    a, b = extractor.extract([pixels]), extractor.extract([np.rot90(pixels)])
    gaps = cdist(a.descriptors[:20], b.descriptors)
    assert np.median(gaps.min(axis=1)) < 0.1
    i, j = np.unravel_index(gaps.argmin(), gaps.shape)
    assert np.abs(cut_patch(a, i).astype(int) - cut_patch(b, j)).mean() < 6


@pytest.mark.parametrize("kind", [HessianLaplace, DoGSIFT, DenseSIFT])
def test_rootsift_is_the_root_of_sift(kind, toys):
    plain, root = (
        np.asarray(kind(root=root).extract(toys[0]).descriptors) for root in (False, True)
    )
    np.testing.assert_allclose(np.linalg.norm(plain, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(root**2, plain / plain.sum(axis=1, keepdims=True), atol=1e-3)


def test_several_sizes_are_each_size_in_turn(toys):
    both, small, large = (DenseSIFT(size).extract(toys[0]) for size in ((16, 32), 16, 32))
    np.testing.assert_array_equal(
        both.descriptors, np.vstack([small.descriptors, large.descriptors])
    )
    assert set(both.scales) == {8, 16}


def test_a_flat_patch_gives_zeros_at_every_size():
    _, codes = DenseSIFT((16, 24, 32, 64)).describe(np.full((211, 303, 3), 255, np.uint8))
    assert len(codes) and not codes.any()


def test_resizing_makes_dense_sift_blind_to_resolution(toys):
    small = toys.read(0).pixels
    large = small.repeat(2, axis=0).repeat(2, axis=1)
    side = round(math.sqrt(small.size / 3))
    plain, resized = DenseSIFT(32).extract([small]), DenseSIFT(32, resize=side).extract([large])
    np.testing.assert_allclose(resized.descriptors, plain.descriptors, atol=0.003)
    np.testing.assert_allclose(resized.positions, 2 * plain.positions + 0.5)
    np.testing.assert_allclose(resized.scales, 2 * plain.scales)


@pytest.mark.skipif(sys.platform != "linux", reason="It counts open files in /proc")
def test_small_features_hold_no_file_open(toys):
    kept = [DenseSIFT().extract(toys[0])]
    before = len([*Path("/proc/self/fd").iterdir()])
    kept += [DenseSIFT().extract(toys[i]) for i in range(20)]
    assert len([*Path("/proc/self/fd").iterdir()]) <= before


def test_mapped_features_are_the_same_and_travel_to_other_processes(toys, monkeypatch):
    in_memory = DenseSIFT().extract(toys[:2])
    monkeypatch.setattr("bowlab.runtime.scratch._MAPPED_FROM", 1)
    features = DenseSIFT().extract(toys[:2])
    parts = features.descriptors, features.positions
    with joblib.parallel_config("loky", n_jobs=2):
        found = joblib.Parallel()(joblib.delayed(np.array)(part) for part in parts)
    np.testing.assert_equal(found, [in_memory.descriptors[:], in_memory.positions])


def test_extraction_leaves_opencv_its_threads(toys):
    before = cv2.getNumThreads()
    DenseSIFT().extract(toys[:8])
    assert cv2.getNumThreads() == before


def test_a_subclass_need_not_keep_its_settings_as_scikit_learn_does(toys):
    class Corner(bowlab.Extractor):
        def __init__(self, side):
            self._side = side

        def describe(self, pixels):
            return [(1, 1, 1, 0)], [pixels[: self._side, 0, 0]]

    assert Corner(5).extract(toys[:2]).descriptors.shape == (2, 5)


def test_a_describe_of_the_wrong_shape_is_told_the_right_one(toys):
    class OnlyPositions(bowlab.Extractor):
        def describe(self, pixels):
            return [(1, 2)], [(3, 4, 5)]

    with pytest.raises(ValueError, match=r"\(n, 4\) frames"):
        OnlyPositions().extract(toys[0])


def test_packing_keeps_directions_and_subsets():
    rows = np.random.default_rng(0).normal(size=(50, 384)).astype(np.float32)
    packed = PackedDescriptors(pack(rows, np.int8))
    np.testing.assert_allclose(
        packed, rows / np.linalg.norm(rows, axis=1, keepdims=True), atol=2e-3
    )
    features = Features(
        bowlab.ImageSet([np.eye(2)] * 5), packed, np.arange(50) % 5, np.zeros((50, 2))
    )
    np.testing.assert_array_equal(features.of_images([1, 3]).of_images(1).descriptors, packed[3::5])


@pytest.mark.parametrize("rows", [[2, 0], [-1], [], [True, False, True], slice(1, None)], ids=repr)
def test_packed_rows_are_taken_as_plain_ones_are(rows, toys):
    packed = PackedDescriptors(np.eye(3, dtype=np.uint8))
    taken = Features(toys[0], packed, 0, np.zeros((3, 2))).take(rows)
    assert len(taken.descriptors) == len(taken)
    np.testing.assert_array_equal(taken.descriptors, np.eye(3)[rows])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"descriptors": [[0, np.nan]]}, "NaN"),
        ({"image_index": [1]}, "from 0 to 0"),
        ({"positions": [[0, 0], [1, 1]]}, "shape"),
    ],
)
def test_own_features_are_checked(change, message, toys):
    with pytest.raises(ValueError, match=message):
        Features(
            toys[0], **{"descriptors": [[0, 1]], "image_index": [0], "positions": [[0, 0]]} | change
        )


@needs_deep
def test_dinov2_tokens_equal_the_models_own(toys):
    import torch
    from transformers import AutoModel

    pixels = cv2.resize(toys.read(0).pixels, (224, 224))
    standard = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        network = AutoModel.from_pretrained("facebook/dinov2-small")
        tokens = network(torch.tensor(standard).float().permute(2, 0, 1)[None])[0][0, 1:].numpy()
    ours = np.asarray(DINOv2().extract([pixels]).descriptors)
    assert (1 - np.diag(cdist(ours, tokens, "cosine"))).min() > 0.999


@needs_deep
def test_dinov2_tokens_lie_on_what_they_describe(toys):
    wide = np.full((300, 1200, 3), 128, np.uint8)
    wide[50:250, 900:1140] = toys.read(90).pixels
    features = DINOv2().extract([wide, np.rot90(wide), np.zeros((1, 1))])
    for image, centre in enumerate([(1020, 150), (150, 180)]):
        own = features.of_images(image)
        words = bowlab.KMeansWords(2).fit(own).vocabulary_.assignments
        np.testing.assert_allclose(
            np.median(own.positions[words == np.bincount(words).argmin()], axis=0), centre, atol=45
        )


@needs_deep
@pytest.mark.parametrize("kind", ["dinov2", "dinov2_with_registers", "dinov3_vit"])
def test_a_layer_gives_the_tokens_of_the_model_cut_short_there(kind, toys, tmp_path):
    from transformers import AutoConfig, AutoModel

    options = {"hidden_size": 32, "num_attention_heads": 2, "initializer_range": 0.5}
    config = AutoConfig.for_model(kind, num_hidden_layers=3, **options)
    AutoModel.from_config(config).save_pretrained(whole := tmp_path / "whole")
    config = AutoConfig.for_model(kind, num_hidden_layers=2, **options)
    AutoModel.from_pretrained(whole, config=config).save_pretrained(tmp_path / "cut")
    expected = DINOv2(tmp_path / "cut").extract(toys[0]).descriptors
    for layer in (2, -2):
        ours = DINOv2(whole, layer=layer).extract(toys[0]).descriptors
        np.testing.assert_allclose(ours, expected, atol=0.01)
    assert np.abs(DINOv2(whole).extract(toys[0]).descriptors[:] - expected).max() > 0.05
    with pytest.raises(ValueError, match="layer must be 1 to 3"):
        DINOv2(whole, layer=4).extract(toys[0])


@needs_deep
def test_loading_shows_none_of_transformers_bars_and_leaves_them_on(toys, tmp_path, capsys):
    from transformers import AutoConfig, AutoModel, logging

    config = AutoConfig.for_model("dinov2", hidden_size=24, num_hidden_layers=1)
    AutoModel.from_config(config).save_pretrained(tmp_path)
    capsys.readouterr()
    DINOv2(tmp_path).extract(toys[0])
    assert "weights" not in capsys.readouterr().err
    assert logging.is_progress_bar_enabled()


@needs_deep
def test_a_plain_vit_is_told_which_models_are_taken(toys, tmp_path):
    from transformers import ViTConfig

    ViTConfig().save_pretrained(tmp_path)
    with pytest.raises(ValueError, match=r"'vit' model.*dinov2_with_registers"):
        DINOv2(tmp_path).extract(toys[0])


def test_without_the_extra_the_error_says_what_to_install(toys, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"bowlab\[deep\].* -m pip install .torch"):
        DINOv2("another/model").extract(toys[0])


def test_the_package_does_not_import_torch():
    assert (
        python("import sys; from bowlab import *; DINOv2(); print('torch' in sys.modules)")
        == "False"
    )
