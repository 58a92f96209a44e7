import pytest
from hypothesis import settings

import bowlab
from tests.browser import jupyter  # noqa: F401

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BOWLAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def toys():
    return bowlab.make_toy_objects(14)


@pytest.fixture(scope="session")
def halves(toys):
    return bowlab.HessianLaplace().extract(toys).split()


@pytest.fixture(scope="session")
def cpm(halves):
    return bowlab.CPMWords(0.3).fit(halves[0])


@pytest.fixture(scope="session")
def model(halves):
    words = bowlab.CPMWords(0.4)
    return bowlab.BagOfWordsClassifier(bowlab.HessianLaplace(), words, C=3).fit(halves[0].images)


@pytest.fixture(scope="session")
def scenes():
    return bowlab.DenseSIFT(step=12).extract(bowlab.make_toy_scenes(60)).split()


@pytest.fixture(scope="session")
def scene_model(scenes):
    extractor, words = bowlab.DenseSIFT(step=12), bowlab.KMeansWords(60)
    return bowlab.BagOfWordsClassifier(extractor, words, pyramid=2, C=3).fit(scenes[0])
