import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.utils import _safe_indexing

import bowlab
from bowlab import ImageSet
from bowlab.datasets.caltech import _PROBLEMS
from bowlab.datasets.labels import label_table, read_labels, signs

FILES = ["/photos/cats/1.jpg", "/photos/cats/2.jpg", "/photos/owls/3.jpg"]


@pytest.mark.parametrize(
    "keys",
    [FILES, ["1.jpg", "2.jpg", "3.jpg"], [*"123"], ["cats\\1.jpg", "./cats/2.jpg", "owls/3.jpg"]],
)
def test_labels_and_groups_indexed_by_file_are_aligned(keys):
    sheet = pd.DataFrame({"label": [*"abc"], "who": [7, 8, 9], "wet": [1, 0, 0]}, keys)[::-1]
    sheet.loc["other.jpg"] = "d", 0, 0
    images = ImageSet(FILES, sheet["label"], groups=sheet["who"])
    assert (images.labels.tolist(), images.groups.tolist()) == ([*"abc"], [7, 8, 9])
    assert images.with_labels(sheet[["wet"]]).labels["wet"].tolist() == [1, 0, 0]


def test_an_index_that_cannot_be_matched_is_refused():
    with pytest.raises(ValueError, match=r"0 rows for .*3\.jpg"):
        ImageSet(FILES, pd.Series([*"abc"], ["1.jpg", "2.jpg", "4.jpg"]))
    with pytest.raises(ValueError, match="could mean"):
        ImageSet(["cats/1.jpg", "owls/1.jpg"], pd.Series(["a"], ["1.jpg"]))


@pytest.mark.parametrize("index", [[5, 3, 9], ["p5", "p3", "p9"]])
def test_columns_of_one_table_stay_together(index):
    sheet = pd.DataFrame({"path": FILES, "label": [*"abc"]}, index)
    for labels in (sheet["label"], sheet["label"].sort_index()):
        assert ImageSet(sheet["path"], labels).labels.tolist() == [*"abc"]
    with pytest.raises(TypeError, match="Give the column"):
        ImageSet(sheet)
    with pytest.raises(ValueError, match="give one column"):
        ImageSet(sheet["path"], sheet[["label"]])


def test_one_path_and_pil_images_are_taken(toys, model):
    expected = model.predict(toys[3]).tolist()
    for image in (toys.paths[3], str(toys.paths[3]), Image.open(toys.paths[3])):
        assert model.predict(image).tolist() == model.predict([image]).tolist() == expected
    with pytest.raises(TypeError, match="load_folder"):
        ImageSet(toys.paths[3].parent)


def test_a_table_is_interpreted_once(tmp_path):
    table = pd.DataFrame({"a": [1, 0, -1], "b": [0, 1, 1]})
    images = ImageSet(FILES, label_table(table, absent=-1))
    features = bowlab.Features(images[:2], np.eye(2), [0, 1], np.zeros((2, 2)))
    bowlab.Vocabulary(np.eye(2), features=features).save(tmp_path / "words.npz")
    loaded = bowlab.load(tmp_path / "words.npz").features.images
    for labels in (images[:2].labels, _safe_indexing(images.labels, [0, 1]), loaded.labels):
        assert signs(read_labels(labels, 2)).tolist() == [[1, 0], [0, 1]]
    assert images.labels[images.labels["b"] > 0].index.tolist() == [1, 2]
    assert images[1:].labels.index.tolist() == [0, 1]
    assert signs(read_labels((images.labels > 0).astype(int), 3))[:, 0].tolist() == [1, -1, -1]


@given(st.integers(0, 10**6))
def test_groups_and_copies_stay_on_one_side(seed):
    rng = np.random.default_rng(seed)
    pictures = [np.full((2, 2), shade, np.uint8) for shade in rng.integers(250, size=40)]
    images = ImageSet(pictures, rng.integers(3, size=40), groups=rng.integers(25, size=40))
    first, second = images.split(seed=seed)
    assert len(first) and len(second)
    assert not {*first.groups} & {*second.groups}
    assert not {*first.digests()} & {*second.digests()}


def test_a_split_can_take_a_number_of_images_a_class(toys):
    assert np.unique(toys.split(3)[0].labels, return_counts=True)[1].tolist() == [3] * 8


def test_the_nine_problems_share_no_class(tmp_path, monkeypatch):
    monkeypatch.setenv("BOWLAB_DATA", str(tmp_path))
    for name in " ".join(_PROBLEMS.values()).split():
        (folder := tmp_path / "101_ObjectCategories" / name).mkdir(parents=True)
        for number in range(62 if name in ("ewer", "emu") else 1):
            (folder / f"{number:02}.jpg").touch()
    problems = bowlab.load_caltech_problems()
    assert [len(images) for images in problems.values()] == [71, 69] + [10] * 7
    assert problems["A"].paths[59].name == "59.jpg"
