"""Whole jobs, from the JPEGs to the answer."""

import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import bowlab
from benchmarks.yardstick import empty_cache, isolated, seconds, timed
from tests.interrupts import interrupt_each_step

_SIZES = (100, 400, 1600)


def classifier():
    """Train on half of the Caltech subset and predict the rest, with empty caches."""
    train, test = bowlab.load_caltech101().split()
    jobs = {
        "`BagOfWordsClassifier()`": (_bowlab_recipe, None),
        "With `CPMWords()`": (_bowlab_recipe, bowlab.CPMWords()),
        "With `RefinedWords()`": (_bowlab_recipe, bowlab.RefinedWords()),
        "The usual recipe": (_usual_recipe, _SIZES),
    }
    for name, job in jobs.items():
        with empty_cache():
            (predicted, time), peak = isolated(timed, *job, train, test)
        score = f"{bowlab.mean_class_accuracy(test.labels, predicted):.1%}"
        yield {"Job": name, "Accuracy": score, "Seconds": time, "Peak GB": peak}


def scale():
    """The seconds of each step with the default model, on few and many images and classes."""
    sets = {
        "50 images, 2 classes": bowlab.load_caltech101(["ewer", "lotus"]).split(25)[0],
        "4,955 images, 90 classes": bowlab.load_caltech101("all"),
        "5,000 VOC images": bowlab.load_voc2007("trainval")[:5000],
    }
    columns = {}
    for about, images in sets.items():
        with empty_cache():
            times, peak = isolated(_steps, images)
        with empty_cache():
            columns[about] = times | {"`bowlab report`": _report(images), "Peak GB": peak}
    for step, row in pd.DataFrame(columns).iterrows():
        yield {"Step": step, **row}


def interrupts():
    with empty_cache():
        outcomes = interrupt_each_step()
    for step, (time, workers) in outcomes.items():
        yield {"Step": step, "Seconds to stop": time, "Workers left": workers}


def _steps(images):
    bowlab.BagOfWordsClassifier().fit(bowlab.make_toy_objects(1))  # This loads the compiled code.
    train, validation = images.split(0.9)
    model, fitting = timed(bowlab.BagOfWordsClassifier().fit, train)
    view, opening = timed(bowlab.explore, model, validation)
    one, label = validation[0], images.classes[0]
    with tempfile.TemporaryDirectory() as folder:
        steps = {
            "`predict` one": lambda: model.predict(one),
            "`explain`": lambda: bowlab.explain(model, one, label),
            "`without`": lambda: model.without([0]),
            "`similar_patches`": lambda: bowlab.similar_patches(model, one),
            "`word_map`": lambda: bowlab.word_map(model, one)._repr_html_(),
            "`save`, `load`": lambda: (model.save(f"{folder}/m"), bowlab.load(f"{folder}/m")),
        }
        times = {name: seconds(step, 2) for name, step in steps.items()}
        writing = seconds(lambda: view.save(f"{folder}/page.html"))
    return {"`fit`": fitting, **times, "`explore`": opening, "Its page": writing}


def _report(images):
    """The command, on a folder of links. Images that have several classes make a flat one."""
    with tempfile.TemporaryDirectory() as folder:
        for path in images.paths:
            link = Path(folder, "" if images.multilabel else path.parent.name, path.name)
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(path)
        command = [sys.executable, "-m", "bowlab", "report", folder, "--out", f"{folder}/page.html"]
        return seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))


def _bowlab_recipe(words, train, test):
    return bowlab.BagOfWordsClassifier(words=words).fit(train).predict(test)


def _usual_recipe(sizes, train, test):
    sift = cv2.SIFT.create(130)

    def describe(images):
        greys = (cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in images.paths)
        return [sift.detectAndCompute(grey, None)[1] for grey in greys]

    def histograms(kmeans, images):
        k = kmeans.n_clusters
        return [np.bincount(kmeans.predict(each), minlength=k) / len(each) for each in images]

    seen, trials = describe(train), []
    for k in sizes:
        kmeans = KMeans(k, random_state=0).fit(np.vstack(seen))
        search = GridSearchCV(SVC(), {"C": [1, 10, 100]}, scoring="balanced_accuracy")
        trials.append((search.fit(histograms(kmeans, seen), train.labels), kmeans))
    search, kmeans = max(trials, key=lambda trial: trial[0].best_score_)
    return search.predict(histograms(kmeans, describe(test)))
