"""Clustering, quantisation, kernels and aggregation, beside their peers."""

import functools

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import chi2_kernel

import bowlab
from benchmarks.yardstick import empty_cache, isolated, on_two_cores, seconds


def rnn():
    import fastcluster

    sift, rng = _voc_sift(20_000), np.random.default_rng(0)
    for about, X in {"VOC SIFT": sift, "DINOv2 tokens": _tokens()[:20_000]}.items():
        time, _ = isolated(_peer_linkage, fastcluster.linkage, X)
        yield _rnn_row(about, X) | {"Peer's seconds": time}
    yield _rnn_row("SIFT, half copies", sift[np.r_[:10_000, rng.integers(50, size=10_000)]])
    # Each gap is smaller than the last, so one chain of nearest neighbours runs through them all.
    chain = np.outer(np.sqrt(np.arange(20_000)), rng.normal(size=128) / 1000)
    yield _rnn_row("points in one chain", chain)
    caltech = bowlab.HessianLaplace().extract(bowlab.load_caltech101())
    yield _rnn_row("Caltech SIFT", caltech.descriptors[caltech.sample_rows(55_000)])
    yield _rnn_row("VOC SIFT", _voc_sift(220_000))


def quantisation():
    import faiss

    sift = _voc_sift(550_000)
    for X, k in ((sift, 200), (sift, 2000), (sift[:55_000], 30_000), (_tokens(), 1000)):
        centres = X[np.random.default_rng(0).choice(len(X), k, replace=False)]
        (index := faiss.IndexFlatL2(X.shape[1])).add(centres)
        ours = functools.partial(bowlab.Vocabulary(centres).quantise, X)
        theirs = functools.partial(index.search, X, 1)
        a, b = (((X - centres[w]) ** 2).sum(axis=1) for w in (ours(), theirs()[1][:, 0]))
        np.testing.assert_allclose(a, b, atol=1e-5)  # The same words, up to ties.
        yield {
            "Descriptors": f"{len(X):,} × {X.shape[1]}",
            "Words": f"{k:,}",
            "Seconds": seconds(ours, 3),
            "Peer's seconds": seconds(theirs, 3),
        }


def cores():
    """Quantisation and K-means on one core and on two. Linux only, since it sets the affinity."""
    features = bowlab.DenseSIFT().extract(bowlab.load_caltech101()).sample(500_000)
    words = bowlab.KMeansWords(1000, max_iter=5)
    vocabulary = bowlab.Vocabulary(words.fit(features).vocabulary_.centres)
    jobs = {
        "Quantising 500,000 descriptors, 1,000 words": vocabulary.quantise,
        "Five K-means iterations, likewise": bowlab.KMeansWords(1000, max_iter=5).fit,
    }
    for about, job in jobs.items():
        times, _ = isolated(on_two_cores, job, features)
        yield {"Job": about, **times}


def kernels():
    rng = np.random.default_rng(0)
    for about, n, bins, patches in (("sparse", 891, 17_575, 125), ("dense", 5000, 2000, 20_000)):
        H = rng.multinomial(patches, np.full(bins, 1 / bins), n) / patches
        # scikit-learn computes each row alike, so a tenth of them is timed.
        peer = 10 * seconds(functools.partial(chi2_kernel, H[: n // 10], H))
        given = sparse.csr_array(H) if about == "sparse" else H
        for kernel in (bowlab.intersection_kernel, bowlab.chi2_distances):
            yield {
                "Job": f"`{kernel.__name__}`, {about} {n:,} × {bins:,}",
                "Seconds": seconds(functools.partial(kernel, given), 2),
                "Peer's seconds": peer,
            }


def vocabularies():
    """Each algorithm on the Caltech training half, with empty caches."""
    train, _ = bowlab.HessianLaplace().extract(bowlab.load_caltech101()).split()
    fine = bowlab.CPMWords().fit(train).vocabulary_
    time, peak = isolated(_sweep, fine)
    yield {"Job": "`RefinementSweep`", "Seconds": time, "Peak GB": peak}
    for words in (
        bowlab.CPMWords(),
        bowlab.RefinedWords(),
        bowlab.PrunedWords(),
        bowlab.KMeansWords(),
        bowlab.RadiusWords(),
        bowlab.AggregatedWords(),
        bowlab.BottleneckWords(),
    ):
        with empty_cache():
            time, peak = isolated(_fit, words, train)
        yield {"Job": f"`{words}.fit`", "Seconds": time, "Peak GB": peak}


def aggregation():
    features = bowlab.DenseSIFT().extract(bowlab.load_voc2007("val")).sample(3_000_000)
    bases = [bowlab.KMeansWords(200, random_state=seed).fit(features) for seed in range(3)]
    labelings = np.column_stack([base.vocabulary_.quantise(features) for base in bases])
    for method in ("balls", "agglomerative"):
        time, peak = isolated(_aggregate, labelings, method)
        yield {"Method": method, "Seconds": time, "Peak GB": peak}


def _voc_sift(n):
    features = bowlab.HessianLaplace().extract(bowlab.load_voc2007("trainval"))
    assert len(features) >= n
    return features.descriptors[:n]


def _tokens():
    return np.asarray(bowlab.DINOv2().extract(bowlab.load_voc2007("val")[:100]).descriptors)


def _rnn_row(about, X):
    time, peak = isolated(_linkage, X)
    return {"Job": f"{len(X):,} {about}", "Seconds": time, "Peak GB": peak}


# Each job below runs in a new process, and first loads its compiled code on a small input.


def _linkage(X):
    bowlab.rnn_linkage(X[:2000])
    return seconds(lambda: bowlab.rnn_linkage(X), repeats=3 if len(X) < 100_000 else 1)


def _peer_linkage(linkage, X):
    return seconds(lambda: linkage(pdist(X, "sqeuclidean"), "average"))


def _sweep(vocabulary):
    bowlab.RefinementSweep(vocabulary, thresholds=0.1)
    return seconds(lambda: bowlab.RefinementSweep(vocabulary))


def _fit(words, features):
    bowlab.RefinedWords(bowlab.CPMWords(0.3)).fit(features.sample(2000))
    return seconds(lambda: words.fit(features))


def _aggregate(labelings, method):
    bowlab.aggregate(labelings[:2000], method)
    return seconds(lambda: bowlab.aggregate(labelings, method))
