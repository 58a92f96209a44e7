import numpy as np

from bowlab import DenseColour


def lab(pixels):
    """CIE L*a*b* of sRGB under D65, from the standard's formulas."""
    shares = pixels / 255
    linear = np.where(shares > 0.04045, ((shares + 0.055) / 1.055) ** 2.4, shares / 12.92)
    to_xyz = np.array(
        [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
    )
    xyz = linear @ to_xyz.T / to_xyz.sum(axis=1)
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 4 / 29), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


def test_each_cell_has_the_mean_and_deviation_of_its_colours():
    pixels = np.random.default_rng(0).integers(0, 256, (21, 35, 3), np.uint8)
    features = DenseColour(8, resize=None).extract([pixels])
    assert len(features) == 2 * 4
    for (x, y), found in zip(features.positions, features.descriptors, strict=True):
        cell = lab(pixels[int(y - 3.5) :, int(x - 3.5) :][:8, :8]).reshape(-1, 3)
        expected = np.append(cell.mean(axis=0) * [0.5, 1, 1], cell.std(axis=0) * [1, 2, 2])
        np.testing.assert_allclose(100 * found, expected, atol=0.6)


def test_a_larger_copy_gives_the_same_cells_in_its_own_pixels():
    pixels = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    small, large = (
        DenseColour(resize=64).extract([pixels.repeat(zoom, 0).repeat(zoom, 1)]) for zoom in (1, 3)
    )
    np.testing.assert_array_equal(large.descriptors, small.descriptors)
    np.testing.assert_allclose(large.positions + 0.5, 3 * (small.positions + 0.5))
    np.testing.assert_allclose(large.scales, 3 * small.scales)
