import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_similarity

import bowlab
from bowlab import similar_images, similar_patches
from bowlab.vocabulary.ranking import rank


@pytest.mark.parametrize("patch", [0, 1234, 4000])
def test_a_patchs_matches_are_the_nearest_in_each_other_image(halves, patch):
    features = halves[0]
    distances = cdist(features.descriptors[[patch]], features.descriptors)[0]
    best = {}
    for row in np.argsort(distances):
        best.setdefault(features.image_index[row], row)
    del best[features.image_index[patch]]
    found = similar_patches(features, patch, count=8)
    assert found.index.tolist() == list(best.values())[:8]
    np.testing.assert_allclose(found["distance"], distances[found.index], atol=1e-3)
    np.testing.assert_allclose(found[["x", "y"]], features.positions[found.index], atol=1e-3)


def test_a_box_is_found_where_it_was_pasted(toys):
    source, target = (toys.read(i).pixels.copy() for i in (0, 50))
    target[104:200, 24:120] = source[72:168, 72:168]
    others = [toys.read(i).pixels for i in (20, 80)]
    features = bowlab.DenseSIFT(16, 8).extract([*others, target, source])
    best = similar_patches(features, source, box=(80, 80, 160, 160)).iloc[0]
    assert best[["image", "x", "y", "scale"]].tolist() == pytest.approx([2, 72, 152, 40], abs=1)
    with pytest.raises(ValueError, match="No patch"):
        similar_patches(features, source, box=(0, 0, 1, 1))


def test_similar_images_are_ranked_by_the_cosine_of_tf_idf(halves):
    words = bowlab.KMeansWords(150).fit(halves[0]).vocabulary_
    counts = words.histograms(halves[0]).toarray()
    idf = np.log(len(counts) / np.maximum((counts > 0).sum(axis=0), 1))
    new = words.histograms(halves[1].of_images(5)).toarray()
    expected = cosine_similarity(new * idf, counts * idf)[0]
    found = similar_images(words, halves[1].images.paths[5], count=5)
    assert found.index.tolist() == np.argsort(-expected)[:5].tolist()
    np.testing.assert_allclose(found, expected[found.index], rtol=1e-5)
    for query in (3, halves[0].images.paths[3]):
        assert 3 not in similar_images(words, query, count=999).index


def test_without_labels_parts_come_before_edges_and_blank_ground(toys):
    features = bowlab.DenseSIFT(32, 8).extract(toys[::3].with_labels(None))
    words = bowlab.KMeansWords(100).fit(features).vocabulary_
    parts, found = toys[::3].part_table(), words.occurrences
    on_part = np.zeros(len(found.features), bool)
    for image, _, x, y, radius in parts.itertuples(index=False):
        near = np.linalg.norm(found.features.positions - (x, y), axis=1) < radius
        on_part |= near & (found.features.image_index == image)

    def share(by):
        return on_part[np.isin(found.words, rank(words, by)[:6])].mean()

    assert share("detailed") > 2 * max(share("largest"), on_part.mean())
    assert bowlab.mosaic(words).title.startswith("Detailed")
