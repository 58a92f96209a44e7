import io
import re
import struct
import sys
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

from bowlab import DenseSIFT, DoGSIFT, HessianLaplace
from bowlab.datasets.pixels import as_source, read_picture
from tests.helpers import cut_patch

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
    "palette.tif": lambda image, path: image.convert("P").save(path, compression="tiff_lzw"),
    "packbits.tif": lambda image, path: image.convert("RGB").save(path, compression="packbits"),
    "16 bit packed.tif": lambda image, path: deep(image).save(path, compression="tiff_lzw"),
    "thumbnail last.tif": lambda image, path: image.save(path, append_images=[image.reduce(4)]),
    "thumbnail first.tif": lambda image, path: image.reduce(4).save(path, append_images=[image]),
    "thumbnail, then palette.tif": lambda image, path: image.reduce(3).save(
        path, append_images=[image.convert("P")]
    ),
    "one frame.gif": lambda image, path: image.save(path),
    "plain.jp2": lambda image, path: image.save(path),
    "plain.ppm": lambda image, path: image.convert("RGB").save(path),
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
def test_blank_and_tiny_images_keep_their_rows(extractor, toys):
    pictures = [np.zeros((1, 1)), toys.paths[0], np.ones((3, 900, 3)), np.full((90, 90), 0.5)]
    with pytest.warns(UserWarning, match="3 of 4 images gave no descriptors, such as image 0"):
        features = extractor.extract(pictures)
    assert len(features.images) == 4
    assert set(features.image_index) == {1}


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "WEBP"])
def test_a_truncated_file_is_named(kind, grey, tmp_path):
    grey.save(content := io.BytesIO(), kind)
    (tmp_path / "cut.img").write_bytes(content.getvalue()[: len(content.getvalue()) // 2])
    with pytest.raises(ValueError, match=r"cut\.img"):
        HessianLaplace().extract([tmp_path / "cut.img"])


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "is empty"), (b"8BPS" + bytes(99), "JPEG or PNG")]
)
def test_empty_and_unsupported_files_are_named(content, cause, tmp_path):
    (tmp_path / "a.psd").write_bytes(content)
    with pytest.raises(ValueError, match=rf"a\.psd.*{cause}"):
        read_picture(tmp_path / "a.psd")


def test_complex_numbers_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((20, 20), "c8"))
    with pytest.raises(ValueError, match=r"a\.tif"):
        read_picture(tmp_path / "a.tif")


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 30000 30000 255\n")
    with pytest.raises(ValueError, match=r"huge\.pgm.*smaller copy"):
        read_picture(tmp_path / "huge.pgm")


def hot(pixels):
    pixels[40, 50] = pixels[90:92, 20:22] = pixels[:, 7] = 65535
    return pixels


def holed(pixels, value):
    pixels[:4] = value
    return pixels


def planes(pixels):
    return np.moveaxis(pixels, 2, 0)


def twelve(pixels):
    return pixels.astype("u2") * 16


def with_band(pixels, band):
    return np.dstack([pixels, band])


# How to store 8-bit RGB pixels, and the options of tifffile that go with it.
RGB, APART = {"photometric": "rgb"}, {"planarconfig": "separate"}
GREY, NEGATIVE = {"photometric": "minisblack"}, {"photometric": "miniswhite"}
TIFFS = {
    "12 bits in 16": (twelve, RGB | {"compression": "lzw", "predictor": True}),
    "camera offset": (lambda p: p.astype("u2") + 30_000, RGB | {"byteorder": ">"}),
    "hot pixels": (lambda p: hot(twelve(p)), RGB),
    "planar": (lambda p: planes(twelve(p)), RGB | APART),
    "planar bytes, tiled": (planes, RGB | APART | {"tile": (64, 64), "bigtiff": True}),
    "three plain bands": (lambda p: planes(twelve(p)), GREY | APART),
    "signed": (lambda p: p.astype("i2") * 9 - 1024, RGB),
    "signed bytes": (lambda p: (p.astype(int) - 128).astype("i1"), RGB),
    "32 bits": (lambda p: p.astype("u4") + 4_000_000_000, RGB),
    "half floats": (lambda p: p.astype("f2"), RGB),
    "tiny floats": (lambda p: p * 1e-12, RGB | {"compression": "zstd"}),
    "negative floats": (lambda p: p.astype("f4") / 7 - 900, RGB),
    "NaN": (lambda p: holed(p / 9, np.nan), RGB),
    "infinity": (lambda p: holed(p / 9, -np.inf), RGB),
    "no data": (lambda p: holed(p / 9, -9999), RGB | {"extratags": [(42113, "s", 0, "-9999")]}),
    "unmarked no data": (lambda p: holed(p / 9, -9999), RGB),
    "a saturated strip": (lambda p: holed(twelve(p), 65535), RGB),
    "an offset and a blank margin": (lambda p: holed(p.astype("u2") + 9000, 0), RGB),
    "ImageJ's channels": (lambda p: planes(twelve(p)), {"imagej": True}),
    "OME's channels": (planes, GREY | {"ome": True, "metadata": {"axes": "CYX"}}),
    "a stack of one": (lambda p: p[None, None, ..., 1], GREY),
    "one band, last": (lambda p: p[..., 1:2], GREY),
    "grey and alpha": (lambda p: with_band(p[..., 1], p[..., 1] | 255), {"extrasamples": [2]}),
    "white is zero": (lambda p: ~p[..., 1], NEGATIVE),
    "white is zero, deep": (lambda p: ~twelve(p[..., 1]), NEGATIVE),
    "white is zero, float": (lambda p: 1 - p[..., 1] / 255, NEGATIVE),
    "JPEG": (lambda p: p, RGB | {"compression": "jpeg"}),
    "turned": (lambda p: np.rot90(twelve(p)), RGB | {"extratags": [(274, "H", 1, 6)]}),
    "infrared as alpha": (lambda p: with_band(p, p[::-1, :, 0] // 2), RGB),
    "deep infrared as alpha": (lambda p: twelve(with_band(p, p[::-1, :, 0])), RGB),
    "a spare band": (lambda p: with_band(p, 0 * p[..., 0]), RGB | {"extrasamples": [0]}),
    "deep and opaque": (lambda p: with_band(twelve(p), twelve(p[..., 0]) | 65535), RGB),
}


def assert_looks_like(picture, expected):
    """Green is the same but for exposure, away from the edges that some cases spoil."""
    got, wanted = (pixels[5:, 9:, 1].ravel() for pixels in (picture.pixels, expected))
    assert picture.full_size == expected.shape[1::-1]
    assert np.corrcoef(got, wanted)[0, 1] > 0.99
    assert got.std() > 0.9 * wanted.std()


@pytest.mark.parametrize("name", TIFFS)
def test_a_tiff_shows_its_picture_however_it_was_stored(name, toys, tmp_path):
    store, options = TIFFS[name]
    tifffile.imwrite(tmp_path / "a.tif", store(toys.read(0).pixels), **options)
    assert_looks_like(read_picture(tmp_path / "a.tif"), toys.read(0).pixels)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK", "YCbCr", "P"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "jpeg"])
def test_turned_and_compressed_tiffs_read(compression, mode, grey, tmp_path):
    if (compression, mode) == ("jpeg", "P"):
        compression = "tiff_adobe_deflate"
    stored = grey.transpose(STORED[6]).convert(mode)
    stored.save(tmp_path / "a.tif", compression=compression, tiffinfo={274: 6})
    assert_looks_like(read_picture(tmp_path / "a.tif"), np.dstack([grey] * 3))


@pytest.mark.parametrize("suffix", ["png", "ppm", "jp2"])
def test_twelve_bit_colour_keeps_its_colours_and_its_levels(suffix, toys, tmp_path):
    pixels = cv2.normalize(toys.read(0).pixels, None, 0, 255, cv2.NORM_MINMAX)
    cv2.imwrite(path := tmp_path / f"a.{suffix}", twelve(pixels[..., ::-1]))
    assert np.abs(read_picture(path).pixels - pixels.astype(int)).mean() < 2


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((90, 120, 6), {"planarconfig": "contig"}),
        ((90, 120, 2), {"planarconfig": "contig"}),
        ((6, 90, 120), APART),
        ((90, 120, 6), {}),
        ((2, 90, 120), {"imagej": True, "metadata": {"axes": "CYX"}}),
    ],
)
def test_many_bands_get_a_way_out_that_works(shape, options, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.zeros(shape, "u2"), **GREY | options)
    with pytest.raises(ValueError, match=r"a\.tif.*[26] bands") as refusal:
        read_picture(path)
    advice = str(refusal.value).split("such as ")[1].removesuffix(".")
    assert read_picture(eval(advice)).full_size == (120, 90)


@pytest.mark.parametrize("kind", ["imagej", "ome", "shaped"])
@pytest.mark.parametrize("axes", ["ZYX", "TYX", "TZYX", "ZCYX", "TYXS"])
def test_a_stack_is_refused_with_lines_that_work(axes, kind, tmp_path):
    stack = np.zeros([{"Y": 90, "X": 120, "C": 2}.get(axis, 3) for axis in axes], "u1")
    stack[1] = 200
    options = (RGB if "S" in axes else GREY) | {kind: True, "metadata": {"axes": axes}}
    tifffile.imwrite(path := tmp_path / "a.tif", stack, **options)
    with pytest.raises(ValueError, match=r"a\.tif.*stack of [39] ") as refusal:
        read_picture(path)
    lines = re.search(r"such as (.*), or a projection, such as (.*)\.", str(refusal.value))
    for line in lines.groups():
        np.testing.assert_array_equal(read_picture(eval(line)).pixels, np.full((90, 120, 3), 200))


@pytest.mark.parametrize("mode", ["L", "P"])
@pytest.mark.parametrize("suffix", ["tif", "gif", "png", "webp", "avif"])
def test_frames_are_refused(suffix, mode, grey, tmp_path):
    first, *others = (grey.reduce(4).rotate(angle).convert(mode) for angle in (0, 9, 30))
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=others)
    with pytest.raises(ValueError, match=rf"a\.{suffix}.*stack of 3"):
        read_picture(tmp_path / f"a.{suffix}")


def test_a_tiffs_thumbnail_and_mask_are_passed_over_but_not_a_second_picture(grey, tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as tiff:
        tiff.write(np.array(grey.reduce(8)), subfiletype=1, subifds=1, metadata=None)
        tiff.write(np.array(grey), metadata=None)
        tiff.write(np.array(grey) > 0, subfiletype=4, photometric="mask", metadata=None)
    np.testing.assert_array_equal(read_picture(path).pixels[..., 0], grey)
    for _ in range(2):
        tifffile.imwrite(tmp_path / "b.tif", np.array(grey), append=True)
    with pytest.raises(ValueError, match=r"b\.tif.*2 pictures"):
        read_picture(tmp_path / "b.tif")


def test_a_phones_further_frames_are_no_stack(grey, tmp_path):
    grey.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[grey.rotate(90)], quality=95)
    heic = pillow_heif.from_pillow(grey.rotate(90))
    heic.add_from_pillow(grey)
    heic.save(tmp_path / "a.heic", primary_index=1, quality=90, enc_params={"preset": "ultrafast"})
    for name in ("a.jpg", "a.heic"):
        assert_looks_like(read_picture(tmp_path / name), np.dstack([grey] * 3))


def test_a_heic_file_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(ValueError, match=r"turned\.heic.*bowlab\[heic\]"):
        read_picture(Path(__file__).with_name("turned.heic"))


def test_sparse_bright_spots_are_not_taken_for_hot_pixels():
    y, x = np.mgrid[:400, :400]
    spot = np.exp(-((x - 200) ** 2 + (y - 100) ** 2) / 18)
    counts = np.random.default_rng(0).poisson(100 + x / 4 + 3000 * spot).astype("u2")
    assert np.abs(read_picture(counts).pixels[..., 0] - 255 * spot)[95:105, 195:205].max() < 20


@pytest.mark.parametrize("ground", [2, 100])
@pytest.mark.parametrize("n_spots", [1, 12])
def test_bright_spots_on_an_empty_ground_are_not_clipped(n_spots, ground):
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:400, :400]
    places = rng.uniform(0, 400, (n_spots, 2))
    spots = sum(3000 * np.exp(-((x - a) ** 2 + (y - b) ** 2) / 18) for a, b in places)
    assert (read_picture(rng.poisson(ground + spots).astype("u2")).pixels[..., 0] == 255).sum() < 5


def test_a_phones_heic_reads_upright():
    # Made by pillow-heif: red above blue, 64 wide and 96 high, stored on its side.
    pixels = read_picture(Path(__file__).with_name("turned.heic")).pixels
    assert pixels.shape == (96, 64, 3)
    np.testing.assert_allclose(pixels[[10, 80], 32], [(255, 0, 0), (0, 0, 255)], atol=12)


@pytest.mark.filterwarnings("ignore:.*(EXIF|Truncated|Metadata)")
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    "tag",
    [
        (282, 2, 3, 0),  # Text for a resolution.
        (271, 2, 99, 10**6),  # A camera's name, beyond the end.
        (271, 99, 1, 0),  # No known type.
        (34665, 4, 1, 10**6),  # More tags, beyond the end.
    ],
)
def test_the_turn_is_taken_beside_a_malformed_tag(tag, order, grey, tmp_path):
    entries = struct.pack(f"{order}HHII", *tag), struct.pack(f"{order}HHIHH", 274, 3, 1, 6, 0)
    header = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, 2)
    exif = b"Exif\0\0" + header + b"".join(entries) + bytes(4)
    grey.transpose(STORED[6]).save(path := tmp_path / "a.jpg", exif=exif, quality=95)
    for source in (path, as_source(Image.open(path))):
        assert_looks_like(read_picture(source), np.dstack([grey] * 3))


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA", "CMYK", "F", "I"])
def test_pil_images_are_taken(mode, grey):
    assert_looks_like(read_picture(as_source(grey.convert(mode))), np.dstack([grey] * 3))


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
@pytest.mark.parametrize(("ink", "ground"), [(255, 0), (240, 0), (0, 255), (150, 255)])
def test_an_object_on_transparency_stays_visible(ink, ground, mode, tmp_path):
    pixels = np.zeros((60, 60, 4), np.uint8)
    pixels[20:40, 20:40] = ink, ink, ink, 255
    Image.fromarray(pixels).convert(mode).save(tmp_path / "a.png")
    assert read_picture(tmp_path / "a.png").pixels[[30, 5], 30, 0].tolist() == [ink, ground]


def test_a_picture_drawn_only_in_alpha_is_seen(grey):
    white = np.full((*np.shape(grey), 3), 255, np.uint8)
    assert_looks_like(read_picture(with_band(white, grey)), np.dstack([grey] * 3))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "deep TIFF", "HEIC"])
def test_any_damage_gives_a_picture_or_names_the_file(kind, grey, tmp_path, recwarn):
    content = io.BytesIO(Path(__file__).with_name("turned.heic").read_bytes() * (kind == "HEIC"))
    if kind != "HEIC":
        small = grey.resize((24, 20))
        (deep(small) if "deep" in kind else small).save(content, kind.split()[-1])
    rng = np.random.default_rng(0)
    for _ in range(150):
        damaged = np.frombuffer(content.getvalue(), np.uint8).copy()
        damaged[rng.integers(0, min(len(damaged), 400), 2)] = rng.integers(0, 256, 2)
        damaged.tofile(tmp_path / "a.img")
        try:
            assert read_picture(tmp_path / "a.img").pixels.shape[2] == 3
        except ValueError as error:
            assert "a.img" in str(error)


def test_broken_exif_is_ignored_and_a_raw_files_thumbnail_is_not_taken(grey, tmp_path):
    grey.save(tmp_path / "a.png", exif=b"Exif\0\0not a directory")
    np.testing.assert_array_equal(read_picture(tmp_path / "a.png").pixels[..., 0], grey)
    grey.save(tmp_path / "a.NEF", "TIFF")
    with pytest.raises(ValueError, match="is in a format that cannot be read"):
        read_picture(tmp_path / "a.NEF")
