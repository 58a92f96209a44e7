import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bowlab import DenseSIFT, DoGSIFT, HessianLaplace
from bowlab.datasets.pixels import read_picture
from bowlab.features.exposure import contrast, noise

DETECTORS = [HessianLaplace(), DoGSIFT()]


def hot(pixels, value):
    pixels[50, 60] = pixels[20:22, 90:92] = value
    return pixels


EXPOSURES = {
    "dim": lambda pixels: pixels // 4,
    "hazy": lambda pixels: pixels // 3 + 160,
    "dim with hot pixels": lambda pixels: hot(pixels // 4, 255),
    "offset": lambda pixels: pixels.astype("u2") + 1030,
    "10 bits with hot pixels": lambda pixels: hot(pixels.astype("u2") * 4, 65535),
}


@pytest.mark.parametrize("exposure", EXPOSURES)
@pytest.mark.parametrize("extractor", [*DETECTORS, DenseSIFT(32, 16)], ids=repr)
def test_exposure_changes_neither_keypoints_nor_descriptors(extractor, exposure, toys):
    pixels = toys.read(90).pixels
    plain, other = extractor.extract([pixels]), extractor.extract([EXPOSURES[exposure](pixels)])
    assert len(other) == pytest.approx(len(plain), rel=0.1)
    alike = cdist(plain.descriptors[:], other.descriptors[:], "cosine") < 0.05
    near = cdist(plain.positions, other.positions) < 1.5
    assert (alike & near).any(axis=1).mean() > 0.8


def barred(pixels, ink):
    pixels[-14:, :70] = ink
    return pixels


def stamped(pixels):
    return cv2.putText(pixels, "12:05", (150, 190), 0, 0.7, (255, 200, 40), 2, cv2.LINE_AA)


def specked(pixels):
    pixels[5:13, 5:13] = np.linspace(3000, 60000, 64).reshape(8, 8, 1)
    pixels[90:96, 200:206] = 14000
    return pixels


MARKS = {  # How the picture is exposed, and then marked.
    "a white bar": (lambda pixels: pixels // 8, lambda pixels: barred(pixels, 255)),
    "a black bar": (lambda pixels: pixels // 5 + 170, lambda pixels: barred(pixels, 0)),
    "a time stamp": (lambda pixels: pixels // 6, stamped),
    "a bar at half exposure": (lambda pixels: pixels // 2, lambda pixels: barred(pixels, 255)),
    "grey specks": (lambda pixels: pixels[..., :1].astype("u2") * 4 + 100, specked),
    "two specks": (lambda pixels: pixels.astype("u2") * 4 + 100, specked),
}


@pytest.mark.parametrize("kind", MARKS)
@pytest.mark.parametrize("detector", [HessianLaplace, DoGSIFT])
def test_a_mark_does_not_blank_a_faint_picture(detector, kind, toys):
    extractor = detector(max_keypoints=None)
    expose, mark = MARKS[kind]
    faint = expose(toys.read(90).pixels)
    plain, marked = extractor.extract([faint]), extractor.extract([mark(faint.copy())])
    assert (cdist(plain.positions, marked.positions).min(axis=1) < 1.5).mean() > 0.75


def test_a_highlight_counts_as_contrast():
    y, x = np.mgrid[:200, :240]
    moon = x / 8 + 200 * np.exp(-((x - 130) ** 2 + (y - 90) ** 2) / (2 * 15**2))
    assert contrast(moon.astype("u1")) > 200


def as_jpeg(pixels):
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], 0)


NOISES = {
    "faint": lambda grain: (100 + grain).astype("u1"),
    "strong": lambda grain: (128 + 25 * grain).clip(0, 255).astype("u1"),
    "clipped": lambda grain: (8 * grain).clip(0).astype("u1"),
    "compressed": lambda grain: as_jpeg((100 + 3 * grain).astype("u1")),
    "demosaiced": lambda grain: cv2.GaussianBlur(grain, (0, 0), 0.7),
    "shaded": lambda grain: (np.linspace(90, 130, 400) + 5 * grain).astype("u1"),
    "a dark frame": lambda grain: hot((1000 + 5 * grain).astype("u2"), 65535),
    "rare counts": lambda grain: np.rint(1000 + 0.2 * grain).astype("u2"),
    "a gentle slope": lambda grain: np.linspace(100, 105, 400).astype("u1") + (grain > 9),
}


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize("extractor", DETECTORS, ids=repr)
def test_noise_alone_has_no_keypoints(extractor, kind):
    image = NOISES[kind](np.random.default_rng(0).normal(size=(300, 400)))
    frames, _ = extractor.describe(read_picture(image).pixels)
    assert len(frames) == 0


@pytest.mark.parametrize("extractor", DETECTORS, ids=repr)
def test_a_broad_blob_is_found_under_noise_half_as_strong(extractor):
    y, x = np.mgrid[:200, :240]
    blob = np.exp(-((x - 130) ** 2 + (y - 90) ** 2) / (2 * 12**2))
    features = extractor.extract([blob + np.random.default_rng(0).normal(0, 0.5, blob.shape)])
    assert np.abs(features.positions - (130, 90)).max() < 4


@pytest.mark.parametrize("deviation", [2, 20])
def test_white_noise_is_measured(deviation):
    image = np.random.default_rng(0).normal(128, deviation, (480, 640)).round().astype("u1")
    assert noise(image) == pytest.approx(deviation, rel=0.1)
