import gc
import weakref

import numpy as np
import pandas as pd
import pytest

from bowlab import Vocabulary
from bowlab.vocabulary.ranking import RANKINGS, rank
from tests.helpers import features_of


def words_of_counts(counts, labels):
    """A vocabulary whose words have these (images, words) counts."""
    image, word = (
        np.repeat(each.ravel(), np.ravel(counts)) for each in np.indices(np.shape(counts))
    )
    return Vocabulary.from_clusters(features_of(word[:, None], image, labels), word)


def test_table_by_hand():
    words, images = [0, 0, 0, 1, 1, 2, 2, 2, 2], [0, 1, 2, 0, 3, 4, 4, 4, 4]
    features = features_of(np.c_[[0, 1, 5, 0, 0, 0, 0, 0, 0]], images, [*"aaabb"])
    found = Vocabulary.from_clusters(features, np.array(words)).occurrences
    # Word 1 is half of one image in three of "a", and all of one in two of "b".
    assert found.table.iloc[1].tolist() == [2, 2, 2, "b", pytest.approx(0.75)]
    assert found.commoner_in(1) == ("b", pytest.approx(3))
    assert found.commoner_in(1, "a") == ("a", pytest.approx(1 / 3))
    assert found.commoner_in(0) == ("a", np.inf)
    assert found.members(0).tolist() == [1, 0, 2]


def test_words_that_every_image_has_go_to_the_class_that_has_them_most_however_small():
    counts = [[6, 2, 2]] * 30 + [[2, 6, 2]] * 3
    vocabulary = words_of_counts(counts, ["large"] * 30 + ["small"] * 3)
    assert vocabulary.table()["top class"][:2].tolist() == ["large", "small"]
    assert vocabulary.table()["purity"].tolist() == pytest.approx([0.75, 0.75, 0.5])
    assert rank(vocabulary, of_class="small").tolist() == [1, 2]
    assert rank(vocabulary, of_class="large").tolist() == [0, 2]
    assert rank(vocabulary, "mixed")[0] == 2
    with pytest.raises(ValueError, match="no class 'huge'"):
        rank(vocabulary, of_class="huge")


def test_a_common_class_does_not_hide_a_rare_one_in_a_table():
    labels = pd.DataFrame({"person": [1, 1, 1, 1, 1, -1], "cow": [1, 1, -1, -1, -1, -1]})
    vocabulary = words_of_counts(np.eye(3, dtype=int)[[0, 0, 0, 1, 1, 2]], labels)
    assert vocabulary.table()["top class"].tolist() == ["cow", "person", np.nan]
    assert vocabulary.table()["purity"].tolist() == pytest.approx([1 / 1.6, 1, 0])
    assert vocabulary.occurrences.commoner_in(2)[0] is None


@pytest.mark.parametrize("labels", [None, [*"aabb"]])
def test_ranking_keeps_nothing_alive(labels):
    vocabulary = words_of_counts([[2, 1], [1, 1], [1, 3], [0, 2]], labels)
    for by in RANKINGS:
        assert set(rank(vocabulary, by)) <= {0, 1}
    kept = [weakref.ref(each) for each in (vocabulary.occurrences, vocabulary.features)]
    del vocabulary
    gc.collect()
    assert [each() for each in kept] == [None, None]
