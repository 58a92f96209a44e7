import numpy as np
import pytest

import bowlab


@pytest.fixture(scope="module")
def model(toys):
    extractors = [bowlab.DenseSIFT(32, 24), bowlab.DenseColour()]
    return bowlab.BagOfWordsClassifier(extractors, bowlab.KMeansWords(20), C=3).fit(toys[::7])


def test_the_evidence_is_divided_among_the_words_on_show_and_the_kinds(model, toys, tmp_path):
    why = bowlab.explain(model, toys[1], "bus", versus="owl")
    shown = [word for mosaic in why.reasons() for word in mosaic.words]
    ranked = why.contributions.index.tolist()
    assert shown == ranked[:3] + ranked[::-1][:3]
    share = why.contributions[shown].abs().sum() / why.contributions.abs().sum()
    colour = why.contributions[why.contributions.index >= 20].sum()
    assert why.kinds["contribution"].tolist() == pytest.approx([why.value - colour, colour])
    colours_share = abs(colour) / (abs(colour) + abs(why.value - colour))
    assert f"hold {share:.0%} of the evidence" in why._repr_html_()
    assert f"{colours_share:.0%} colour ({colour:+.3f})" in why._repr_html_()
    assert why.picture().heat.sum() == pytest.approx(why.value)
    why.save(tmp_path / "why.png")
    assert (tmp_path / "why.png").read_bytes().startswith(b"\x89PNG")


def test_words_that_are_off_hold_no_evidence(model, toys):
    fewer = model.without(bowlab.explain(model, toys[1], "bus").contributions.index[:2])
    why = bowlab.explain(fewer, toys[1], "bus")
    assert why.share(fewer.words_off_) == 0
    assert why.value == pytest.approx(fewer.decision_function(toys[1])[0, 0])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kernel", ["intersection", "chi2"])
def test_a_picture_with_no_patches_has_no_evidence(halves, kernel):
    model = bowlab.BagOfWordsClassifier(None, bowlab.KMeansWords(5), kernel, C=3).fit(halves[0])
    why = bowlab.explain(model, [np.zeros((64, 64))], "bus")
    assert why.contributions.empty
    assert "hold 0% of the evidence" in why._repr_html_()
