import gc
import weakref

import ipywidgets
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import bowlab
from bowlab import live


def shown(view):
    return view.drawing["html"]


def test_controls_start_at_their_start_or_at_the_default():
    def draw(step, t=0.33, kind="b"):
        return f"<{step} {t} {kind}>"

    view = live(draw, step=range(5), t=[0.1, 0.3, 0.5], kind={"first": "a", "second": "b"})
    assert "&lt;0 0.3 b&gt;" in shown(view)
    view.set(step=4, kind="a")
    assert view.values == {"step": 4, "t": 0.3, "kind": "a"}
    assert "&lt;4 0.3 a&gt;" in shown(view)


def test_an_error_takes_the_place_of_the_picture_until_it_is_mended():
    view = live(lambda n: f"is {6 // n}", n=[1, 0, 2])
    view.set(n=0)
    assert "ZeroDivisionError" in shown(view)
    assert "is 6" not in shown(view)
    view.set(n=2)
    assert "is 3" in shown(view)
    assert "Error" not in shown(view)


@pytest.mark.parametrize("returned", ["figure", "axes", "lines", "nothing"])
def test_a_pyplot_figure_is_shown_once_and_closed(returned):
    def draw(n):
        figure, axes = plt.subplots()
        lines = axes.plot(range(n))
        plt.show()
        return {"figure": figure, "axes": axes, "lines": lines, "nothing": None}[returned]

    assert shown(live(draw, n=[3])).count("<img") == 1
    assert not plt.get_fignums()


def test_tables_keep_names_as_text():
    html = shown(live(lambda n: [pd.DataFrame({"<i>": ["<b>"]}), pd.Series([n])], n=[1]))
    assert html.count("<table") == 2
    assert "<b>" not in html


def test_a_control_can_follow_another_and_be_shared(halves):
    features = halves[0]
    first = live(lambda image: image, image=features.images[:5])
    second = live(
        lambda image, patch: f"patch {patch} of {image}",
        image=first.controls["image"],
        patch=lambda image: features.of_images(image),
    )
    second.set(patch=7)
    first.set(image=3)
    assert "patch 0 of 3" in shown(second)
    assert shown(second).count('class="spot"') == len(features.of_images(3))


def test_a_control_that_follows_another_is_renewed_in_every_view_that_shares_it():
    first = live(lambda tens, n: n, tens=[10, 20], n=lambda tens: [tens + 1, tens + 2])
    second = live(lambda n, m: f"is {n} {m}", n=first.controls["n"], m=lambda n: [-n])
    first.set(tens=20)
    assert "is 21 -21" in shown(second)


def test_a_still_says_so(cpm):
    view = live(lambda t: bowlab.mosaic(cpm.cut(t), rows=1), t=[0.2, 0.4])
    bundle, _ = view._repr_mimebundle_()
    assert "A still picture" in bundle["text/html"]
    assert "t = 0.2" in bundle["text/html"]
    assert "<style" not in bundle["text/html"]


@pytest.mark.parametrize("choices", [3, "abc", []])
def test_what_is_no_control_is_refused(choices):
    with pytest.raises((TypeError, ValueError), match="choice"):
        live(lambda n: n, n=choices)


def test_too_many_states_are_refused_before_any_is_drawn(tmp_path):
    calls = []
    view = live(lambda a, b: calls.append(a), a=range(100), b=range(100))
    with pytest.raises(ValueError, match="fewer choices"):
        view.save(tmp_path / "page.html")
    assert len(calls) == 1


@pytest.mark.parametrize("span", [(0, 10), (0, 10, 2), (0.0, 1.0), (-1, 1, 0.25)])
def test_a_tuple_of_numbers_is_read_as_interact_reads_it(span):
    ours = live(lambda x: x, x=span).controls["x"]
    theirs = ipywidgets.interactive(lambda x: x, x=span).children[0]
    assert type(ours) is type(theirs)
    for name in ["min", "max", "step", "value", "description"]:
        assert getattr(ours, name) == getattr(theirs, name)


@pytest.mark.parametrize(
    ("control", "states"),
    [
        ((0, 4, 2), {0, 2, 4}),
        ((0, 0.4), {0, 0.1, 0.2, 0.3, 0.4}),
        (lambda: (1, 3), {1, 2, 3}),
        (("a", "b"), {"a", "b"}),
        (ipywidgets.Checkbox(), {False, True}),
        (ipywidgets.RadioButtons(options=[("one", 1), ("two", 2)]), {1, 2}),
        (ipywidgets.Dropdown(options={"an": 1, "of": 2}), {1, 2}),
        (ipywidgets.Dropdown(options=["an", "of"]), {"an", "of"}),
    ],
)
def test_a_page_has_every_state_of_an_ipywidgets_control(control, states, tmp_path):
    seen = set()
    live(lambda x: seen.add(x), x=control).save(tmp_path / "page.html")
    assert seen == states


def test_a_page_refuses_a_control_that_has_no_choices(tmp_path):
    with pytest.raises(TypeError, match=r"Text.* has no list of choices"):
        live(lambda x: x, x=ipywidgets.Text()).save(tmp_path / "page.html")


def test_none_and_arrays_can_be_choices():
    arrays = {"short": np.zeros(2), "long": np.ones(3)}
    view = live(lambda a, depth=4: f"{len(a)} at {depth}", a=arrays, depth=[None, 4])
    view.set(a=arrays["long"], depth=None)
    assert "3 at None" in shown(view)
    assert view.controls["depth"].label == "None"


def test_a_move_draws_each_view_once():
    calls = []
    first = live(lambda a, b: calls.append((a, b)), a=[1, 2], b=lambda a: [10 * a, 0])
    live(lambda a, b: calls.append((a, b)), **first.controls)
    first.set(b=0)
    calls.clear()
    first.set(a=2)
    assert calls == [(2, 20), (2, 20)]


def test_closing_frees_the_data_and_keeps_the_controls_that_others_need():
    data, slider = np.arange(3), ipywidgets.IntSlider()
    first = live(lambda a, b, c, also=data: a, a=[1, 2], b={"data": data}, c=slider)
    second = live(lambda a, c: f"is {a} {c}", a=first.controls["a"], c=slider)
    alive = weakref.ref(data)
    first.close()
    del data
    gc.collect()
    assert alive() is None
    second.set(a=2, c=5)
    assert "is 2 5" in shown(second)
    shared = second.controls["a"]
    second.close()
    assert (shared.comm is None, slider.comm is None) == (True, False)
