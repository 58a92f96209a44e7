"""Whether `distinctive_words` finds what is there, reports nothing else, and is quick."""

import numpy as np
import pandas as pd

import bowlab
from benchmarks.yardstick import empty_cache, seconds
from bowlab.vocabulary.distinctive import standing_out

_RUNS = 100


def drawn_parts():
    """For each part that only one toy class has, the class's word that lies on it most often."""
    images = bowlab.make_toy_objects()
    model = bowlab.BagOfWordsClassifier().fit(images)
    found, features = bowlab.distinctive_words(model), model.features(images)
    patches = pd.DataFrame(
        {"image": features.image_index, "word": model.vocabulary_.quantise(features)}
    )
    parts = images.part_table().assign(label=lambda table: images.labels[table["image"]])
    for (label, part), places in parts.groupby(["label", "part"]):
        if parts["label"][parts["part"] == part].nunique() > 1:
            continue
        on_part = np.zeros(len(features), bool)
        for image, x, y, radius in places[["image", "x", "y", "radius"]].itertuples(index=False):
            rows = np.flatnonzero(features.image_index == image)
            on_part[rows] |= np.linalg.norm(features.positions[rows] - (x, y), axis=1) < radius
        own = patches.assign(on=on_part)[images.labels[features.image_index] == label]
        words = found[found["class"] == label].set_index("word")
        shares = own.groupby("word")["on"].mean()[words.index]
        yield {
            "Part": f"The {label}'s {part}",
            "Words of the class": len(words),
            "One word's patches on the part": f"{shares.max():.0%}",
            "Its AUC": f"{words['auc'][shares.idxmax()]:.2f}",
            "All patches on the part": f"{own['on'].mean():.1%}",
        }


def false_alarms():
    """How many runs report any word, with labels that mean nothing.

    A group's images all show one kind of toy, so they are alike, as a patient's are.
    """
    images = bowlab.make_toy_objects()
    frequencies = bowlab.BagOfWordsClassifier().fit(images).vocabulary_.occurrences.frequencies()
    uneven = np.repeat(np.arange(48), [1, 1, 2, 4, 10, 18] * 8)
    n = len(images)
    designs = {
        "Even classes": lambda rng: (rng.permutation(images.labels), None),
        "Classes of 250, 30, 5 and 3": lambda rng: (
            rng.permutation(np.repeat(range(4), [250, 30, 5, 3])),
            None,
        ),
        "Groups of 1 to 18 images": lambda rng: (
            rng.permutation(np.arange(48) % 3)[uneven],
            uneven,
        ),
        "Groups that hold several classes": lambda rng: (
            rng.choice(3, n, p=[0.7, 0.2, 0.1]),
            np.arange(n) // 12,
        ),
        "A table with entries left out": lambda rng: (
            bowlab.label_table(rng.choice([1, 0, -1], (n, 4), p=[0.15, 0.1, 0.75]), absent=-1),
            None,
        ),
    }
    for name, design in designs.items():
        shuffled = (images.with_labels(*design(np.random.default_rng(run))) for run in range(_RUNS))
        alarms = sum(len(standing_out(frequencies, each)) > 0 for each in shuffled)
        yield {"Shuffled labels": name, f"Runs of {_RUNS} that report a word": alarms}


def distinctive():
    """The time for 1,000 images, with the default model."""
    train, test = bowlab.make_toy_objects(250).split()
    model = bowlab.BagOfWordsClassifier().fit(train)
    jobs = {
        "The 1,000 training images": lambda: bowlab.distinctive_words(model),
        "The same, with the figure": lambda: bowlab.distinctive_words(model).html(),
        "1,000 new images, which must be described": lambda: bowlab.distinctive_words(model, test),
    }
    for name, job in jobs.items():
        with empty_cache():
            yield {"`distinctive_words` on": name, "Seconds": seconds(job)}
