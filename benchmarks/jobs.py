"""Whole jobs, from the JPEGs to the answer."""

import functools
import tempfile

import cv2
import nbformat
import numpy as np
from nbclient import NotebookClient
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import bowlab
from benchmarks.yardstick import empty_cache, isolated, seconds, timed
from bowlab.datasets.voc import load_voc_protocol
from bowlab.experiments.study import Study
from bowlab.experiments.vwa_trials import codebook_study
from bowlab.runtime.files import CHECKOUT
from tests.interrupts import interrupt_each_step

_SIZES = (100, 400, 1600)


def classifier():
    """Train on half of the Caltech subset and predict the rest, with empty caches."""
    train, test = bowlab.load_caltech101().split()
    jobs = {
        "`BagOfWordsClassifier()`": (_bowlab_recipe, None),
        "With `RefinedWords()`": (_bowlab_recipe, bowlab.RefinedWords()),
        "With `KMeansWords(1600)`": (_bowlab_recipe, bowlab.KMeansWords(1600)),
        f"OpenCV SIFT, scikit-learn KMeans and SVC, K from {_SIZES}": (_usual_recipe, _SIZES),
    }
    for name, job in jobs.items():
        with empty_cache():
            (predicted, time), peak = isolated(timed, *job, train, test)
        score = f"{bowlab.mean_class_accuracy(test.labels, predicted):.1%}"
        yield {"Job": name, "Accuracy": score, "Seconds": time, "Peak GB": peak}


def codebooks():
    with empty_cache():
        for state in ("with empty caches", "run again"):
            (protocol, time), peak = isolated(timed, _codebook_table)
            job = f"C1–C7 and their controls, {protocol}, {state}"
            yield {"Job": job, "Seconds": time, "Peak GB": peak}


def notebooks():
    for path in sorted((CHECKOUT / "notebooks").glob("*.ipynb")):
        client = NotebookClient(nbformat.read(path, 4))
        with empty_cache(), tempfile.TemporaryDirectory() as folder:
            time = seconds(functools.partial(client.execute, cwd=folder))
        yield {"Notebook, on the real data with empty caches": path.stem, "Seconds": time}


def interrupts():
    with empty_cache():
        outcomes = interrupt_each_step()
    for step, (time, workers) in outcomes.items():
        yield {"Step": step, "Seconds to stop": time, "Workers left": workers}


def _codebook_table():
    return codebook_study(Study(*map(bowlab.DenseSIFT().extract, load_voc_protocol()))).protocol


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
