import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

import bowlab
from bowlab import CPMWords, KMeansWords, Vocabulary, distinctive_words
from bowlab.plots.distinctive import needs_new_images
from bowlab.vocabulary.distinctive import standing_out

N_WORDS = 60  # From very rare to very common.


def images_with(labels, groups=None):
    return bowlab.ImageSet([f"{i}.jpg" for i in range(len(labels))], labels, groups=groups)


def frequencies(n_images, seed=0, effect=0):
    rng = np.random.default_rng(seed)
    logs = np.linspace(-4, 3, N_WORDS)[:, None] + rng.normal(0, 0.5, (N_WORDS, n_images))
    counts = rng.poisson(np.exp(logs + effect))
    return sparse.csr_array(counts / counts.sum(axis=0))


def planted(word, where, strength):
    return strength * np.outer(np.arange(N_WORDS) == word, where)


def pairs(table):
    return list(zip(table["class"], table["word"], strict=True))


def test_a_class_of_four_gets_its_word_and_hides_no_other():
    labels = np.repeat(["a", "b", "tiny"], [100, 100, 4])
    effect = planted(50, labels == "a", 0.6) + planted(55, labels == "tiny", 2.5)
    found = frequencies(len(labels), effect=effect)
    table = standing_out(found, images_with(labels))
    assert pairs(table) == [("a", 50), ("tiny", 55)]
    for label, word, auc, p in table.itertuples(index=False):
        assert auc == pytest.approx(roc_auc_score(labels == label, found.toarray()[word]))
        assert p == pytest.approx(1 / 201)


@pytest.mark.parametrize(
    ("labels", "groups"),
    [
        (np.repeat([0, 1, 2], [50, 10, 2]), np.arange(62)),
        (np.repeat([0, 1, 2], 40), np.arange(120) // 8),
        (np.repeat([0, 1], [120, 12]), np.r_[np.arange(120) // 10, 12:24]),
        (np.arange(180) % 12 == 0, np.arange(180) // 12),
    ],
    ids=["small classes", "groups", "a class of small groups", "one odd image in each group"],
)
def test_luck_seldom_gives_a_word(labels, groups):
    images, alarms = images_with(labels, groups), 0
    for seed in range(40):
        quirks = np.random.default_rng([1, seed]).normal(0, 0.7, (N_WORDS, groups.max() + 1))
        alarms += len(standing_out(frequencies(len(labels), seed, quirks[:, groups]), images)) > 0
    assert alarms <= 5


def test_a_sites_word_is_not_taken_for_its_commonest_class():
    sites = np.arange(320) // 20
    is_a = np.arange(320) % 20 < np.where(sites % 2, 17, 3)
    found = frequencies(320, effect=planted(50, sites % 2, 2) + planted(52, is_a, 1.2))
    assert (True, 50) in pairs(standing_out(found, images_with(is_a)))
    assert pairs(standing_out(found, images_with(is_a, sites))) == [(True, 52)]


def test_copies_count_once():
    pictures = [np.random.default_rng(i).random((8, 8)) for i in range(4)]
    copied = np.repeat(range(4), 15)
    found = frequencies(4)[:, copied]
    assert len(standing_out(found, images_with(copied < 2)))
    assert standing_out(found, bowlab.ImageSet([pictures[i] for i in copied], copied < 2)).empty


@pytest.mark.parametrize("absent", [-1, 0])
def test_a_tables_left_out_entries_count_for_neither_side(absent):
    cat = np.repeat([1, 0 if absent else 1, absent], [20, 60, 40])
    table = pd.DataFrame({"cat": cat, "never": absent, "always": 1})
    labels = bowlab.label_table(table, absent=absent)
    found = frequencies(120, effect=planted(50, np.repeat([1.5, 2, 0], [20, 60, 40]), 1))
    table = standing_out(found, images_with(labels)).query("word == 50")
    counted = (cat == 1) | (cat == absent)
    expected = roc_auc_score(cat[counted] == 1, found.toarray()[50, counted])
    assert table[["class", "auc"]].to_numpy().tolist() == [["cat", pytest.approx(expected)]]


class OwnWords(KMeansWords):
    """It might look at the labels."""


@pytest.mark.parametrize(
    ("words", "needs"),
    [
        (None, False),
        (bowlab.AggregatedWords([KMeansWords(5), bowlab.RadiusWords()]), False),
        (bowlab.PrunedWords(CPMWords(0.3)), False),
        (bowlab.PrunedWords(), True),
        (CPMWords(), True),
        (KMeansWords(CPMWords()), True),
        ([KMeansWords(5), bowlab.BottleneckWords()], True),
        (bowlab.RefinedWords(KMeansWords(5)), True),
        (OwnWords(), True),
        (Vocabulary([[0]]), True),
    ],
)
def test_which_words_need_new_images(words, needs):
    assert needs_new_images(bowlab.BagOfWordsClassifier(words=words)) == needs


def test_images_that_taught_the_words_are_left_out_with_their_groups(halves):
    train, test = (
        half.with_labels(half.images.labels, np.arange(56) + 50 * i)
        for i, half in enumerate(halves)
    )
    words = OwnWords(40).fit(train)
    for images in (None, train, train.images):
        with pytest.raises(ValueError, match="were not made from"):
            distinctive_words(words, images)
    for source in (words, words.vocabulary_):
        assert "on 50 pictures in 50 groups" in distinctive_words(source, test).html()


def test_the_figure_shows_each_class_its_own_patches_and_says_which_have_none(halves, tmp_path):
    names = np.where(np.isin(halves[0].images.labels, ["bus", "car", "tractor"]), "<b>$a$", "ox")
    names[20:22] = "elk"
    words = KMeansWords(60).fit(halves[0].with_labels(names))
    table = distinctive_words(words)
    assert table.columns.tolist() == ["class", "word", "auc", "p"]
    assert {type(table.head()), type(table[table.p < 1]), type(table.copy())} == {pd.DataFrame}
    rows = table.by_class().rows["<b>$a$"]
    assert rows[0].word == table["word"][0]
    assert {names[tile.image] for row in rows for tile in row.tiles} == {"<b>$a$"}
    for row in rows[1:]:
        assert row.word not in words.vocabulary_.nearest_words(
            words.vocabulary_.centres[rows[0].word], 12
        )
    assert "No word stands out in its 2 pictures" in table._repr_html_()
    assert "Commoner in “&lt;b&gt;$a$” pictures" in table._repr_html_()
    table.save(tmp_path / "words.pdf")
    assert (tmp_path / "words.pdf").read_bytes().startswith(b"%PDF")


def test_the_training_images_can_be_given_again_with_other_labels(halves):
    words = KMeansWords(60).fit(halves[0].with_labels(None))
    counted_again = distinctive_words(words, halves[0])
    assert len(counted_again)
    assert distinctive_words(words, halves[0].images).equals(counted_again)
    assert words.vocabulary_.occurrences.features.images.labels is None


def test_words_without_labels_say_what_they_need(halves):
    with pytest.raises(ValueError, match="needs classes"):
        distinctive_words(KMeansWords(5).fit(halves[0].with_labels(None)))
