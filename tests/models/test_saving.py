import shutil
from pathlib import Path

import numpy as np
import pytest

import bowlab
from bowlab import BagOfWordsClassifier, CPMWords, KMeansWords, load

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
    assert again.vocabulary_ is again.words_.vocabulary_
    assert bowlab.mosaic(again, [2]).html() == bowlab.mosaic(model, [2]).html()


def test_packed_features_tables_and_transformers_are_saved(scene_model, scenes, tmp_path):
    transformer = bowlab.BagOfWordsTransformer(words=scene_model.vocabulary_).fit(scenes[0])
    for name, thing in enumerate((scene_model, transformer, scene_model.vocabulary_)):
        thing.save(tmp_path / f"{name}.npz")
    test = scenes[1].images
    assert load(tmp_path / "0.npz").score(test) == scene_model.score(test)
    assert (load(tmp_path / "1.npz").transform(test) != transformer.transform(test)).nnz == 0
    assert load(tmp_path / "2.npz").table().equals(scene_model.vocabulary_.table())


def test_a_model_predicts_after_its_images_are_gone(toys, tmp_path):
    shutil.copytree(toys.paths[0].parents[1], tmp_path / "images")
    model = BagOfWordsClassifier(words=KMeansWords(20), C=1).fit(
        bowlab.load_folder(tmp_path / "images")
    )
    model.save(tmp_path / "model.npz")
    shutil.rmtree(tmp_path / "images")
    again = load(tmp_path / "model.npz")
    assert again.predict(toys[:5]).tolist() == model.predict(toys[:5]).tolist()
    with pytest.raises(FileNotFoundError, match="images"):
        bowlab.mosaic(again).html()


@pytest.mark.parametrize("path", sorted(FORMATS.glob("*.npz")), ids=lambda path: path.stem)
def test_files_of_every_format_still_open_whole(path):
    """Each holds a classifier of two classes, whose pictures are saved in it as arrays."""
    model, expected = load(path), np.loadtxt(path.with_suffix(".txt"))
    features = model.vocabulary_.features
    np.testing.assert_allclose(model.decision_function(features), expected, atol=1e-6)
    assert "#0 first" in bowlab.mosaic(model, [0]).html()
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
    del Mine.kinds["Mine"]
    with pytest.raises(TypeError, match="import it first"):
        load(tmp_path / "mine.npz")
