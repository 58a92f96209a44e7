import pickle
import unicodedata

import numpy as np
import pandas as pd
import pytest

import bowlab
from bowlab import ImageSet
from bowlab.datasets.labels import label_table, read_labels, signs


def images_with(labels, groups=None):
    return ImageSet(
        [f"photo_{chr(0x4E00 + i)}.jpg" for i in range(len(labels))], labels, groups=groups
    )


def meaning(table):
    return signs(read_labels(table, len(table))).tolist()


@pytest.fixture
def like_voc():
    marks = np.random.default_rng(0).choice([1, -1, 0], (200, 4), p=[0.1, 0.87, 0.03])
    return pd.DataFrame(marks, columns=[*"abcd"])


@pytest.mark.parametrize("unsure", [0.01, 0.3, 0.6])
def test_a_table_with_both_marks_is_refused_until_their_meaning_is_stated(unsure):
    rng = np.random.default_rng(0)
    table = np.where(rng.random((100, 3)) < unsure, -1, rng.random((100, 3)) < 0.2)
    for given in (table, pd.DataFrame(table)):
        with pytest.raises(ValueError, match=r"label_table\(table, absent=0\)"):
            images_with(given)
    assert meaning(label_table(table, absent=-1)) == table.tolist()
    by_hand = [[{1: 1, 0: -1, -1: 0}[mark] for mark in row] for row in table]
    assert meaning(label_table(table, absent=0)) == by_hand


def test_vocs_tables_and_their_slices_keep_their_meaning(like_voc):
    labels = images_with(like_voc).labels
    difficult = labels["a"] == 0
    slices = [labels.to_numpy(), labels[difficult], labels[["b"]], labels.loc[difficult, "a":"c"]]
    for part in [*slices, labels.iloc[:9], labels.copy(), pickle.loads(pickle.dumps(labels))]:
        assert meaning(part) == np.asarray(part).tolist()


def test_a_table_computed_from_vocs_does_not_inherit_its_meaning(like_voc):
    indicators = (images_with(like_voc).labels > 0).astype(int)
    assert meaning(indicators) == np.where(like_voc > 0, 1, -1).tolist()
    indicators.iloc[0, 0] = -1
    with pytest.raises(ValueError, match="both 0"):
        images_with(indicators)


def test_spaces_and_unicode_forms_make_no_new_class_or_group():
    names = ["café au lait", " café  au lait\n", unicodedata.normalize("NFD", "café au lait")]
    names += ["\ufeffcafé\u00a0au lait\u200b", "bus"]
    images = images_with(names, groups=names)
    assert images.labels.tolist() == images.groups.tolist() == [names[0]] * 4 + ["bus"]
    assert images_with(pd.DataFrame({names[1]: [1], "bus ": [0]})).classes.tolist() == names[::4]
    assert bowlab.mean_class_accuracy(names, images.labels) == 1


@pytest.mark.parametrize("twin", ["Owl", "ＯＷＬ"])  # noqa: RUF001
def test_names_that_differ_only_in_case_are_refused_by_name(twin):
    for labels, groups in ((["owl", twin], None), ([1, 2], ["owl", twin])):
        with pytest.raises(ValueError, match=f"'owl' and '{twin}'"):
            images_with(labels, groups)
    with pytest.raises(ValueError, match=f"'owl' and '{twin}'"):
        images_with(pd.DataFrame({"owl": [1], twin: [0]}))


def test_blank_names_and_repeated_columns_are_refused():
    with pytest.raises(ValueError, match="Image 1 has no label"):
        images_with(["owl", " "])
    with pytest.raises(ValueError, match="two columns for 'owl'"):
        images_with(pd.DataFrame({"owl": [1], "owl ": [0]}))
