"""Interrupts each long step once it is well under way, for a benchmark."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
from tqdm import TMonitor

import bowlab
from bowlab.algorithms.refinement.correlation import attraction_graph

_HEAD_START = 1.5


def interrupt_each_step():
    """For each step that was stopped: the seconds that it took to stop, and the workers left."""
    command = [sys.executable, __file__]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def _long_steps():
    rng = np.random.default_rng(0)
    X, labelings = rng.random((400_000, 128), np.float32), rng.integers(12, size=(200_000, 9))
    images = bowlab.ImageSet(list(rng.integers(255, size=(40, 600, 600), dtype=np.uint8)) * 2000)
    features = bowlab.Features(images[:1], X, 0, X[:, :2])
    kmeans = bowlab.KMeansWords(1000, max_iter=1000, max_descriptors=None)
    return {
        "extraction": lambda: bowlab.HessianLaplace(max_keypoints=None).extract(images),
        "RNN": lambda: bowlab.rnn_linkage(X),
        "quantisation": lambda: bowlab.Vocabulary(X).quantise(X),
        "K-means": lambda: kmeans.fit(features),
        "refinement": lambda: attraction_graph(X, X[:, 0] > 0, X[:, :1] > 0, [0.1]),
        "aggregation": lambda: bowlab.aggregate(labelings, "agglomerative"),
        "SVM": lambda: bowlab.KernelSVM("rbf").fit(X[:3000], np.arange(3000) % 10),
    }


def _threads():
    own = threading.main_thread()
    return [t for t in threading.enumerate() if t is not own and not isinstance(t, TMonitor)]


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    outcomes = {}
    for name, step in _long_steps().items():
        due = time.monotonic() + _HEAD_START
        threading.Timer(_HEAD_START, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            step()
        except KeyboardInterrupt:
            for thread in _threads():
                thread.join(10)
            left = len(_threads()) + len(multiprocessing.active_children())
            outcomes[name] = time.monotonic() - due, left
    print(json.dumps(outcomes))
