import io

import cv2
import numpy as np
import pytest
from PIL import Image

from bowlab import DenseSIFT, DoGSIFT, HessianLaplace, ImageSet
from bowlab.datasets.pixels import read_picture
from bowlab.plots.patches import cut_patch

Turn = Image.Transpose
# The turn that a camera would have stored, for each EXIF orientation.
STORED = {
    2: Turn.FLIP_LEFT_RIGHT,
    3: Turn.ROTATE_180,
    4: Turn.FLIP_TOP_BOTTOM,
    5: Turn.TRANSPOSE,
    6: Turn.ROTATE_90,
    7: Turn.TRANSVERSE,
    8: Turn.ROTATE_270,
}


@pytest.fixture(scope="module")
def grey(toys):
    return Image.fromarray(toys.read(0).pixels).convert("L")


def deep(image, dtype="<u2"):
    return Image.fromarray((np.asarray(image).astype(int) * 257).astype(dtype))


VARIANTS = {
    "plain.PNG": lambda image, path: image.save(path),
    "colour.bmp": lambda image, path: image.convert("RGB").save(path),
    "lossless.WebP": lambda image, path: image.save(path, lossless=True),
    "packed.tiff": lambda image, path: image.save(path, compression="tiff_lzw"),
    "really a png.jpg": lambda image, path: image.save(path, "PNG"),
    "no suffix": lambda image, path: image.save(path, "TIFF"),
    "palette.png": lambda image, path: image.convert("P").save(path),
    "cmyk.tif": lambda image, path: image.convert("CMYK").save(path),
    "opaque.png": lambda image, path: image.convert("RGBA").save(path),
    "grey alpha.png": lambda image, path: image.convert("LA").save(path),
    "16 bit.png": lambda image, path: deep(image).save(path),
    "16 bit.pgm": lambda image, path: deep(image).save(path),
    "16 bit big-endian.tif": lambda image, path: deep(image, ">u2").save(path),
    "48 bit.png": lambda image, path: cv2.imwrite(path, np.dstack([deep(image)] * 3)),
    "float.tif": lambda image, path: Image.fromarray(np.float32(image) / 255).save(path),
    "café 猫.png": lambda image, path: image.save(path),
}


def assert_same_features(source, expected):
    ours, theirs = HessianLaplace().extract([source]), HessianLaplace().extract([expected])
    np.testing.assert_array_equal(ours.descriptors, theirs.descriptors)
    np.testing.assert_array_equal(cut_patch(ours, 0), cut_patch(theirs, 0))


@pytest.mark.parametrize("name", VARIANTS)
def test_every_way_of_saving_gives_the_same_features(name, grey, tmp_path):
    VARIANTS[name](grey, tmp_path / name)
    assert_same_features(tmp_path / name, np.asarray(grey))


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_turns_are_undone(orientation, suffix, grey, tmp_path):
    (exif := Image.Exif())[0x0112] = orientation
    path = tmp_path / f"turned.{suffix}"
    grey.transpose(STORED[orientation]).save(path, exif=exif, lossless=True)
    assert_same_features(path, np.asarray(grey))


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_turned_jpegs_differ_only_by_compression(mode, grey, tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    grey.transpose(STORED[6]).convert(mode).save(tmp_path / "a.JPG", exif=exif, quality=98)
    assert np.abs(read_picture(tmp_path / "a.JPG").pixels[..., 1] - np.float32(grey)).mean() < 1.5


def test_what_lies_under_transparency_is_not_seen(grey, tmp_path):
    pixels = np.array(grey.convert("RGBA"))
    pixels[:, :100, 3] = 0
    Image.fromarray(pixels).save(tmp_path / "cut out.png")
    assert_same_features(tmp_path / "cut out.png", np.where(pixels[..., 3], grey, 255).astype("u1"))


def test_a_large_photo_is_scaled_down_and_keeps_its_coordinates(tmp_path):
    pixels = np.full((2000, 3000), 255, np.uint8)
    cv2.circle(pixels, (2100, 700), 60, 0, -1)
    Image.fromarray(pixels).save(tmp_path / "large.jpg")
    features = HessianLaplace().extract([tmp_path / "large.jpg"])
    assert features.images.read(0).pixels.shape == (427, 640, 3)
    np.testing.assert_allclose(features.positions[0], (2100, 700), atol=2)
    patch = cut_patch(features, 0)[..., 0]
    assert patch[28, 28] < 10 < 245 < patch[5, 5]


@pytest.mark.parametrize(
    "extractor", [HessianLaplace(oriented=True), DoGSIFT(), DenseSIFT()], ids=repr
)
def test_blank_and_tiny_images_keep_their_rows(extractor, toys, cpm):
    pictures = [np.zeros((1, 1)), toys.paths[0], np.ones((3, 900, 3)), np.full((90, 90), 0.5)]
    histograms = cpm.vocabulary_.histograms(extractor.extract(pictures))
    np.testing.assert_allclose(histograms.sum(axis=1), [0, 1, 0, 0])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "WEBP"])
def test_a_truncated_file_is_named(kind, grey, tmp_path):
    grey.save(content := io.BytesIO(), kind)
    (tmp_path / "cut.img").write_bytes(content.getvalue()[: len(content.getvalue()) // 2])
    with pytest.raises(ValueError, match=r"cut\.img"):
        HessianLaplace().extract([tmp_path / "cut.img"])


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (b"\0\0\0\x18ftypheic" + bytes(99), "JPEG or PNG")]
)
def test_empty_and_unsupported_files_are_named(content, cause, tmp_path):
    (tmp_path / "a.heic").write_bytes(content)
    with pytest.raises(ValueError, match=rf"a\.heic.*{cause}"):
        read_picture(tmp_path / "a.heic")


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 30000 30000 255\n")
    with pytest.raises(ValueError, match=r"huge\.pgm.*smaller copy"):
        read_picture(tmp_path / "huge.pgm")


def test_arrays_out_of_range_are_refused():
    with pytest.raises(ValueError, match="between 0 and 1"):
        ImageSet([np.full((9, 9), 200.0)]).read(0)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_fewer_bits_kept_in_sixteen_fill_the_range(bits, grey, tmp_path):
    eight = np.array(grey)
    eight[0, 0] = 255
    Image.fromarray(np.rint(eight / 255 * (2**bits - 1)).astype(np.uint16)).save(tmp_path / "a.tif")
    np.testing.assert_array_equal(read_picture(tmp_path / "a.tif").pixels[..., 0], eight)


def test_broken_exif_is_ignored_and_a_raw_files_thumbnail_is_not_taken(grey, tmp_path):
    grey.save(tmp_path / "a.png", exif=b"Exif\0\0not a directory")
    np.testing.assert_array_equal(read_picture(tmp_path / "a.png").pixels[..., 0], grey)
    grey.save(tmp_path / "a.NEF", "TIFF")
    with pytest.raises(ValueError, match="is in a format that cannot be read"):
        read_picture(tmp_path / "a.NEF")


@pytest.mark.parametrize("shape", [(20, 30), (20, 30, 3)])
def test_one_array_is_not_taken_for_a_list_of_rows(shape):
    with pytest.raises(TypeError, match="even for one"):
        ImageSet(np.zeros(shape))
    assert len(ImageSet(np.zeros((5, *shape)))) == 5
