import inspect
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import bowlab
from bowlab import BagOfWordsClassifier, CPMWords, KMeansWords, load
from bowlab.runtime.archive import Saveable
from bowlab.runtime.schema import KINDS

FORMATS = Path(__file__).parent / "formats"
ALGORITHMS = [
    CPMWords(search_range=(0.2, 0.5)),
    KMeansWords(30),
    bowlab.RadiusWords(n_draws=200),
    bowlab.RefinedWords(passes=[(1, np.array([0.8, 0.9]))]),
    bowlab.PrunedWords(CPMWords(0.4)),
    bowlab.BottleneckWords(10),
    bowlab.AggregatedWords([KMeansWords(10)] * 2),
]


@pytest.mark.parametrize("words", ALGORITHMS, ids=lambda words: type(words).__name__)
def test_a_reloaded_model_is_the_same_model(words, halves, tmp_path):
    model = BagOfWordsClassifier(words=words, kernel="chi2", C=3).fit(halves[0]).without([1])
    model.vocabulary_.names[2] = "wheel é"
    model.save(tmp_path / "model")
    again, test = load(tmp_path / "model"), halves[1].images[::9]
    np.testing.assert_array_equal(again.decision_function(test), model.decision_function(test))
    assert repr(again) == repr(model)
    for loaded, saved in ((again, model), (again.words_, model.words_)):
        assert vars(loaded).keys() == vars(saved).keys()
    assert vars(again.classifier_).keys() == vars(model.classifier_).keys()
    assert again.vocabulary_.table().equals(model.vocabulary_.table())
    assert again.vocabulary_.name_store is again.words_.vocabulary_.name_store
    assert bowlab.mosaic(again, [2]).html() == bowlab.mosaic(model, [2]).html()


def test_packed_features_tables_and_transformers_are_saved(scene_model, scenes, tmp_path):
    transformer = bowlab.BagOfWordsTransformer(words=scene_model.vocabulary_).fit(scenes[0])
    for name, thing in enumerate((scene_model, transformer, scene_model.vocabulary_)):
        thing.save(tmp_path / f"{name}.npz")
    test = scenes[1].images
    assert load(tmp_path / "0.npz").score(test) == scene_model.score(test)
    assert (load(tmp_path / "1.npz").transform(test) != transformer.transform(test)).nnz == 0
    assert load(tmp_path / "2.npz").table().equals(scene_model.vocabulary_.table())


def test_groups_that_are_folders_or_dates_are_saved(toys, tmp_path):
    for groups in ([path.parent for path in toys.paths], np.arange(len(toys)).astype("M8[D]")):
        images = toys.with_labels(toys.labels, groups)
        images.save(tmp_path / "images.npz")
        assert load(tmp_path / "images.npz").groups.tolist() == images.groups.tolist()
        assert len({*images.groups}) == len({*groups})


def test_labels_that_are_objects_are_refused_with_a_remedy_that_works(toys, tmp_path):
    images = toys.with_labels(pd.cut(np.arange(len(toys)), 2))
    with pytest.raises(TypeError, match=r"not Interval.*labels\.astype\(str\)"):
        images.save(tmp_path / "images.npz")
    images.with_labels(images.labels.astype(str)).save(tmp_path / "images.npz")
    assert load(tmp_path / "images.npz").labels.tolist() == [str(band) for band in images.labels]


def test_a_model_predicts_after_its_images_are_gone(toys, tmp_path):
    shutil.copytree(toys.paths[0].parents[1], tmp_path / "images")
    model = BagOfWordsClassifier(words=KMeansWords(20), C=1).fit(
        bowlab.load_folder(tmp_path / "images")
    )
    model.save(tmp_path / "model.npz")
    shutil.rmtree(tmp_path / "images")
    again = load(tmp_path / "model.npz")
    assert again.predict(toys[:5]).tolist() == model.predict(toys[:5]).tolist()
    assert again.training_images_.fault(0) == "missing"


@pytest.fixture
def project(toys, tmp_path):
    """A folder of photos and a model, and the pixels of the model's images."""
    for path, label in zip(toys.paths[10:18], toys.labels[10:18], strict=True):
        (folder := tmp_path / "old/photos" / label).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    model = BagOfWordsClassifier(bowlab.HessianLaplace(), KMeansWords(9))
    model.fit(bowlab.load_folder(tmp_path / "old/photos")).save(tmp_path / "old/out/model.npz")
    return tmp_path / "old", model.training_images_.digests()


def digests(model):
    images = model.vocabulary_.features.images
    assert not any(map(images.fault, range(len(images))))
    return images.digests()


def test_a_project_can_be_moved_and_so_can_its_file_alone(project, tmp_path):
    folder, expected = project
    assert digests(load(shutil.copy(folder / "out/model.npz", tmp_path))) == expected
    assert digests(load(folder.rename(tmp_path / "new") / "out/model.npz")) == expected


def test_images_are_recognised_by_content(project, tmp_path):
    folder, expected = project
    files = sorted(folder.glob("photos/*/*"))
    for file, content in zip(files, [file.read_bytes() for file in files[::-1]], strict=True):
        file.write_bytes(content)
    assert load(folder / "out/model.npz").training_images_.fault(0) == "changed"
    assert digests(load(folder / "out/model.npz", images=folder / "photos")) == expected
    Image.open(files[0]).resize((120, 100)).save(files[0])
    images = load(folder / "out/model.npz", images=folder / "photos").training_images_
    assert [images.fault(i) for i in range(8)] == [None] * 7 + ["changed"]
    with pytest.raises(ValueError, match="None of the saved images"):
        load(folder / "out/model.npz", images=folder / "out")


def test_the_schema_and_its_page_have_every_argument_and_field():
    page = (Path(__file__).parents[2] / "docs/format.md").read_text(encoding="utf-8")
    load(FORMATS / "v1-CPMWords.npz")  # This imports every class.
    for name, (class_name, settings, state) in KINDS.items():
        arguments = {*inspect.signature(Saveable.registry[class_name]).parameters}
        assert {*settings.values()} <= arguments
        assert arguments - {*settings.values()} <= {*state}
        row = next(line for line in page.splitlines() if line.startswith(f"| `{name}` |"))
        assert [field for field in settings | state if f"`{field}`" not in row] == []


@pytest.mark.parametrize("path", sorted(FORMATS.glob("*.npz")), ids=lambda path: path.stem)
def test_files_of_every_format_still_open_whole(path, tmp_path):
    """Each holds a classifier of two classes, whose pictures are saved in it as arrays."""
    load(path).save(tmp_path / "again.npz")
    model, expected = load(tmp_path / "again.npz"), np.loadtxt(path.with_suffix(".txt"))
    features = model.vocabulary_.features
    np.testing.assert_allclose(model.decision_function(features), expected, atol=1e-6)
    assert model.vocabulary_.names == {0: "first"}
    assert "first" in bowlab.mosaic(model, [0]).html()
    assert model.without([1]).decision_function(features).shape == expected.shape
    if isinstance(model.words_, CPMWords):
        assert model.words_.cut(model.words_.threshold_).names == {0: "first"}
    assert len(model.predict(model.training_images_)) == len(expected)


def test_damaged_and_newer_files_get_clear_errors(tmp_path):
    bowlab.Vocabulary(np.eye(40)).save(path := tmp_path / "words.npz")
    whole = path.read_bytes()
    for content in (b"", b"text", whole[:-40], whole[:3000] + b"\xff" + whole[3001:]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            load(path)
    np.savez(path, format=99)
    with pytest.raises(ValueError, match="Upgrade"):
        load(path)
    np.savez(path, format=1, objects=np.array([print], object))
    with pytest.raises(ValueError, match="damaged"):
        load(path)


def test_a_class_that_is_defined_again_still_saves(tmp_path):
    for _ in range(2):

        class Mine(bowlab.KMeansWords):
            pass

    Mine(7).save(tmp_path / "mine.npz")
    assert (type(again := load(tmp_path / "mine.npz")), again.n_words) == (Mine, 7)
    del Mine.registry["Mine"]
    with pytest.raises(TypeError, match="import it first"):
        load(tmp_path / "mine.npz")


@pytest.mark.parametrize("version", [1, 2])
def test_other_kinds_of_file_of_every_format_open_whole(version):
    """Each was saved with its outputs for its own features, which `expected` holds."""
    folder = FORMATS / f"v{version}-others"
    expected = json.loads((folder / "expected.json").read_text())
    scenes, transformer, cut = (load(folder / f"{n}.npz") for n in ("scenes", "transformer", "cut"))
    features = scenes.vocabulary_.features
    np.testing.assert_allclose(scenes.decision_function(features), expected["scenes"], atol=1e-9)
    assert scenes.words_off_ == [1]
    assert scenes.training_images_.labels["b"].tolist() == [1, 0, 1, 1, 0, 1]
    assert scenes.without([1]).decision_function(features).shape == (6, 2)
    assert repr(scenes.extractor_) == "DenseSIFT(size=(8, 12), step=12)"
    histograms = transformer.transform(features).toarray()
    np.testing.assert_allclose(histograms, expected["transformer"], atol=1e-12)
    assert cut.table()["patches"].tolist() == expected["patches"]
    assert cut.names == {2: "third"}
    assert len(transformer.words_.cut(99)) == 1


def test_a_format_3_model_of_a_table_answers_in_that_tables_coding():
    model = load(FORMATS / "v3-others/table.npz")
    images = model.training_images_
    assert images.labels["a"].tolist() == [1, 1, 0, 0, 1, 0]
    assert model.predict(images).tolist() == [[1, 0], [1, 1], [1, 1], [1, 0], [1, 1], [1, 1]]
    assert model.vocabulary_.table()["off"].tolist() == [False, True, False, False]
