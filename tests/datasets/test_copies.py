import io

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import bowlab
from bowlab import ImageSet
from bowlab.datasets import copies


def saved_again(picture, scale=1, quality=70):
    picture, file = Image.fromarray(picture), io.BytesIO()
    size = int(scale * picture.width), int(scale * picture.height)
    picture.resize(size).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def n_pictures(pictures):
    return len(set(ImageSet([np.uint8(picture) for picture in pictures]).units()))


@pytest.fixture(scope="module")
def pictures(toys):
    return [toys.read(i).pixels for i in range(0, len(toys), 4)]


@pytest.mark.parametrize(("scale", "quality"), [(1, 40), (0.75, 70), (0.5, 75), (4, 85)])
def test_a_copy_is_joined_to_its_original_and_to_no_other(pictures, scale, quality):
    again = [saved_again(picture, scale, quality) for picture in pictures[:12]]
    units = ImageSet([*pictures, *again]).units().tolist()
    assert len(set(units)) == len(pictures)
    assert units[len(pictures) :] == units[:12]


def test_blank_frames_and_faint_textures_are_different_pictures():
    rng = np.random.default_rng(0)
    assert n_pictures(np.full((60, 80), shade) for shade in range(256)) == 256
    assert n_pictures(rng.normal(100, 3, (20, 96, 96))) == 20
    faint = 120 + ndimage.gaussian_filter(rng.normal(0, 12, (20, 96, 96)), (0, 3, 3))
    assert n_pictures(faint + np.linspace(0, 10, 96)) == 20
    stamped = [np.pad(np.full((90, 96), shade), [(6, 0), (0, 0)]) for shade in range(90, 150, 3)]
    assert n_pictures(stamped) == 20


def test_a_tint_or_a_small_visitor_makes_a_different_picture(pictures):
    grey = pictures[0].mean(axis=2, keepdims=True)
    assert n_pictures([grey * (1, 0.45, 0.45), grey * (0.45, 0.73, 0.45)]) == 2
    visited = pictures[0].copy()
    visited[20:26, 20:26] += 128
    assert n_pictures([pictures[0], visited]) == 2


def test_the_search_finds_what_comparing_every_pair_does(pictures):
    rng = np.random.default_rng(0)
    chosen = rng.integers(8, size=30)
    again = [saved_again(pictures[i], rng.uniform(0.6, 1)) for i in chosen]
    units = ImageSet(again).units()
    np.testing.assert_array_equal(units[:, None] == units, chosen[:, None] == chosen)


def test_a_large_file_is_decoded_once_for_all_kernels(empty_cache, tmp_path, monkeypatch):
    Image.effect_noise((1100, 1100), 50).save(tmp_path / "large.bmp")
    first = ImageSet([tmp_path / "large.bmp"]).pinned().thumbnails
    copies._file_thumbnail.cache_clear()
    monkeypatch.delattr(copies, "read_picture")
    assert first.any() and (ImageSet([tmp_path / "large.bmp"]).pinned().thumbnails == first).all()


def test_files_that_cannot_be_read_are_compared_by_their_bytes(tmp_path):
    for name, content in {"a": "scan", "b": "scan", "c": "other"}.items():
        (tmp_path / name).write_text(content)
    a, b, c, missing = ImageSet([tmp_path / name for name in "abcd"]).units()
    assert a == b and len({a, c, missing}) == 3


def test_a_loaded_model_knows_copies_when_its_images_have_gone(pictures, toys, tmp_path):
    paths, labels = [tmp_path / f"{i}.png" for i in range(len(pictures))], toys.labels[::4]
    for path, picture in zip(paths, pictures, strict=True):
        Image.fromarray(picture).save(path)
    model = bowlab.BagOfWordsClassifier(bowlab.HessianLaplace(), bowlab.KMeansWords(30))
    model.fit(paths, labels).save(tmp_path / "model.npz")
    for path in paths:
        path.unlink()
    new, again = toys[1::4], [saved_again(picture, 0.75) for picture in pictures]
    with pytest.warns(UserWarning, match="28 test images were left out"):
        score = bowlab.load(tmp_path / "model.npz").score(
            [*new.paths, *again], [*new.labels, *labels]
        )
    assert score == model.score(new)


@pytest.mark.parametrize("shape", [(32, 47), (333, 500), (640, 100)])
def test_a_thumbnail_holds_the_means_of_its_cells(shape):
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    small = cv2.resize(pixels, (24, 24), interpolation=cv2.INTER_AREA)
    expected = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).ravel()
    np.testing.assert_allclose(copies.thumbnail(pixels)[-576:].astype(int), expected, atol=1)
