import re
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bowlab
from bowlab import ImageSet, load_folder, load_voc2007, make_toy_objects
from bowlab.datasets.labels import label_table
from bowlab.datasets.lessons import lesson_objects
from bowlab.datasets.voc import VOC_CLASSES, load_voc_protocol


def fill(root, *names):
    for number, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (9, 9), number).save(root / name, "PNG")


def test_clutter_is_neither_image_nor_class(tmp_path):
    clutter = [
        "a/._1.png",
        "a/Thumbs.db",
        "__MACOSX/a/1.png",
        ".ipynb_checkpoints/1.png",
        ".DS_Store",
    ]
    fill(tmp_path, "b/2.PNG", "b/10", "a/1.png", "a/more/0.png", "é 猫/x.jpeg", *clutter)
    (tmp_path / "README.txt").write_text("Birds")
    images = load_folder(tmp_path)
    assert [path.name for path in images.paths] == ["1.png", "0.png", "10", "2.PNG", "x.jpeg"]
    assert images.labels.tolist() == ["a", "a", "b", "b", "é 猫"]
    assert len(images.skipped) == 6


def test_links_are_followed_but_not_in_circles(tmp_path):
    fill(tmp_path, "elsewhere/1.png", "set/a/1.png")
    (tmp_path / "set/b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/a/loop").symlink_to(tmp_path / "set")
    assert load_folder(tmp_path / "set").labels.tolist() == ["a", "b"]


def test_unreadable_images_are_named_and_labels_stay_aligned(tmp_path):
    fill(tmp_path, "a/2.png", "b/1.png")
    (tmp_path / "a/1.HEIC").write_bytes(b"not for Pillow")
    with pytest.raises(ValueError, match=r"1\.HEIC"):
        bowlab.HessianLaplace().extract(load_folder(tmp_path))
    with pytest.warns(UserWarning, match="Skipped 1 unreadable"):
        images = load_folder(tmp_path, skip_unreadable=True)
    assert (images.labels.tolist(), list(images.skipped)) == (["a", "b"], ["a/1.HEIC"])
    assert str(tmp_path) not in str(images.skipped)


def test_a_flat_folder_has_no_labels_and_a_mixed_one_is_refused(tmp_path):
    fill(tmp_path, "1.png")
    assert load_folder(tmp_path).labels is None
    fill(tmp_path, "a/1.png")
    with pytest.raises(ValueError, match="class is unknown"):
        load_folder(tmp_path)
    with pytest.warns(UserWarning, match="Skipped 1"):
        images = load_folder(tmp_path, skip_unreadable=True)
    assert (images.labels.tolist(), list(images.skipped)) == (["a"], ["1.png"])
    fill(tmp_path, "2.png")  # Most of the images are no strays.
    with pytest.raises(ValueError, match="class is unknown"):
        load_folder(tmp_path, skip_unreadable=True)


def test_splits_are_seeded_and_stratified(toys):
    train, test = toys.split(0.5, seed=1)
    assert np.unique(train.labels, return_counts=True)[1].tolist() == [7] * 8
    assert sorted(train.paths + test.paths) == sorted(toys.paths)
    assert train.paths == toys.split(0.5, seed=1)[0].paths != toys.split(0.5, seed=2)[0].paths


@pytest.mark.parametrize("seed", range(5))
def test_copies_stay_on_one_side(seed):
    images = ImageSet([np.full((2, 2), i % 13, np.uint8) for i in range(40)], np.arange(40) % 2)
    train, test = images.split(seed=seed)
    assert len(test)
    assert not set(train.digests()) & set(test.digests())


def test_caltech_leaves_out_its_background(tmp_path, monkeypatch):
    monkeypatch.setenv("BOWLAB_DATA", str(tmp_path))
    names = [*bowlab.datasets.caltech.PAPER_CLASSES, "BACKGROUND_Google", "yin_yang"]
    fill(tmp_path / "101_ObjectCategories", *(f"{name}/1.jpg" for name in names))
    assert [len(bowlab.load_caltech101(*each)) for each in ([], ["all"], [["yin_yang"]])] == [
        10,
        11,
        1,
    ]
    assert lesson_objects().name == "toy objects"
    monkeypatch.delenv("BOWLAB_DATASET")
    assert lesson_objects().name == "Caltech-101"


def write_voc(root, parts, spoil=lambda text: text):
    (lists := root / "VOCdevkit/VOC2007/ImageSets/Main").mkdir(parents=True, exist_ok=True)
    for part, names in parts.items():
        fill(lists.parents[1], *(f"JPEGImages/{name}.jpg" for name in names))
        (lists / f"{part}.txt").write_bytes(spoil("\n".join(names) + "\n").encode())
        for label in VOC_CLASSES:
            lines = [f"{name} {mark:2}\n" for name, mark in zip(names, (1, 0, -1), strict=False)]
            (lists / f"{label}_{part}.txt").write_bytes(spoil("".join(lines)).encode())


SPOILERS = {
    "clean": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", " \n \n"),
    "byte-order mark": lambda text: "\ufeff" + text.rstrip(),
    "all of them": lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n\r\n"),
}


@pytest.mark.parametrize("name", SPOILERS)
def test_voc_lists_read_the_same_however_they_were_saved(name, tmp_path, monkeypatch):
    monkeypatch.setenv("BOWLAB_DATA", str(tmp_path))
    write_voc(
        tmp_path, {"train": ["000001", "000003", "000004"], "val": ["000002"]}, SPOILERS[name]
    )
    images = load_voc2007("trainval")
    assert [path.stem for path in images.paths] == ["000001", "000002", "000003", "000004"]
    assert images.labels["cat"].tolist() == [1, 1, 0, -1]


@pytest.mark.parametrize("rows", ["1 1\n", "1 1\n2 yes\n", "1 1\n2 1\n2 -1\n"])
def test_a_spoiled_voc_list_is_named(rows, tmp_path, monkeypatch):
    monkeypatch.setenv("BOWLAB_DATA", str(tmp_path))
    write_voc(tmp_path, {"train": ["1", "2"]})
    (tmp_path / "VOCdevkit/VOC2007/ImageSets/Main/cat_train.txt").write_text(rows)
    with pytest.raises(ValueError, match=r"cat_train\.txt"):
        load_voc2007()


def test_the_voc_protocol_and_a_missing_image(tmp_path, monkeypatch):
    monkeypatch.setattr("bowlab.datasets.download.data_folders", lambda: [tmp_path])
    write_voc(tmp_path, {"train": ["1"], "val": ["2"]})
    assert [each.name for each in load_voc_protocol()] == ["VOC 2007 train", "VOC 2007 val"]
    write_voc(tmp_path, {"test": ["3"]})
    assert [each.name for each in load_voc_protocol()] == ["VOC 2007 trainval", "VOC 2007 test"]
    (tmp_path / "VOCdevkit/VOC2007/JPEGImages/2.jpg").unlink()
    with pytest.raises(FileNotFoundError, match=r"2\.jpg"):
        load_voc2007("val")


def test_toys_follow_their_seed_and_know_their_parts(toys, empty_cache):
    assert (
        make_toy_objects(1).digests()[0]
        == toys.digests()[0]
        != make_toy_objects(1, seed=1).digests()[0]
    )
    hubs = toys.part_table().query("part == 'wheel' and radius > 12")
    centres = [toys.read(row.image).pixels[round(row.y), round(row.x)] for row in hubs.itertuples()]
    assert len(centres) > 10
    assert np.median(centres) < 60


@pytest.mark.parametrize(
    "layout",
    [
        "training_set/cat test_set/cat",
        "train/cat train/dog test",
        "Train Validation",
        "seg_train/cat seg_test/cat seg_pred",
        "train2017 val2017",
        "TrainingData/cat Test-Images/cat",
        "train/cat train/dog",
    ],
)
def test_the_parts_of_a_split_are_not_classes(layout, tmp_path):
    fill(tmp_path, *(f"{folder}/1.png" for folder in layout.split()))
    with pytest.raises(ValueError, match="parts of a split"):
        load_folder(tmp_path)


@pytest.mark.parametrize(
    "layout",
    ["train/steam car/old", "train test_tube", "freight_train tube_train", "train contest"],
)
def test_trains_are_a_class(layout, tmp_path):
    fill(tmp_path, *(f"{folder}/1.png" for folder in layout.split()))
    assert len(load_folder(tmp_path).classes) == 2


def test_a_class_that_vanishes_gives_every_reason(tmp_path):
    fill(tmp_path, "a/1.png", "b/1.NEF", "b/2.NEF")
    (tmp_path / "b/scan.dcm").write_text("DICM")
    with pytest.warns(UserWarning) as said:
        images = load_folder(tmp_path, skip_unreadable=True)
    for text in (str(said[-1].message), images.skipped["b"]):
        assert re.search(r"1 like scan\.dcm \(not an image.*2 like 1\.NEF.*JPEG or PNG", text)


def test_a_wrong_path_says_where_relative_paths_start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for read in (load_folder, lambda path: ImageSet([path]).read(0)):
        with pytest.raises(FileNotFoundError, match=re.escape(f"paths start at {tmp_path}")):
            read("photos")


def test_empty_classes_and_split_layouts_are_named(toys, tmp_path):
    for folder in ("train/0", "train/1", "test/0"):
        (tmp_path / folder).mkdir(parents=True)
        shutil.copy(toys.paths[0], tmp_path / folder)
    (tmp_path / "train/2").mkdir()
    with pytest.raises(ValueError, match="parts of a split"):
        load_folder(tmp_path)
    assert load_folder(tmp_path, classes=["test", "train"]).labels.tolist().count("train") == 2
    with pytest.warns(UserWarning, match="2 is left out.*no files"):
        assert list(load_folder(tmp_path / "train").skipped) == ["2"]
    with pytest.raises(ValueError, match=r"no readable images in .*2"):
        load_folder(tmp_path / "train", classes=[0, 2])


def test_labels_keep_their_meaning(toys):
    table = label_table(pd.DataFrame({"a": [1, 1, -1], "b": [0, 1, 1]}), absent=-1)
    assert toys[:3].with_labels(table)[:2].labels["b"].tolist() == [0, 1]
    with pytest.raises(ValueError, match="Image 1 has no label"):
        toys[:3].with_labels(["a", float("nan"), "b"])
