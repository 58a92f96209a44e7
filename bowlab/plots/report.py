"""Every table, plot and verdict of both papers, as one Markdown page."""

import re
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from bowlab.classify.metrics import confusion
from bowlab.datasets.image_set import ImageSet
from bowlab.experiments import beyond, cpm_claims, cpm_trials, vwa_claims, vwa_trials
from bowlab.experiments.claims import describe
from bowlab.experiments.results import Results
from bowlab.experiments.study import Study
from bowlab.features.dense_sift import DenseSIFT
from bowlab.plots import curves
from bowlab.plots.figure import Plot
from bowlab.plots.tables import markdown_table
from bowlab.runtime.files import atomic_write
from bowlab.vocabulary.cpm import CPMWords

Section = tuple[str, pd.DataFrame | Plot]


def cpm_sections(images: ImageSet, splits: int = 5) -> Iterator[Section]:
    """The CPM paper: tables under both settings, and plots under the defaults."""
    for settings in (cpm_trials.DEFAULTS, cpm_trials.PAPER):
        study = Study(settings.extractor.extract(images), splits=splits)
        cuts, rivals = cpm_trials.threshold_study(study), cpm_trials.kmeans_study(study, settings)
        methods = ["CPM", "first pass", "refined", "pruned", "K-means, same size"]
        yield f"Vocabularies, {settings.name}", _scores(rivals, methods, settings.kernel)
        verdicts = [
            cpm_claims.threshold_claims(cuts, settings),
            cpm_claims.refinement_claims(rivals, settings),
            cpm_claims.kmeans_claims(rivals, settings),
        ]
        yield f"Verdicts, {settings.name}", pd.concat(verdicts)
        if settings is cpm_trials.DEFAULTS:
            yield from _cpm_details(study, cuts, rivals)


def _cpm_details(study: Study, cuts: Results, rivals: Results) -> Iterator[Section]:
    split, stages = study.split(), ["CPM", "first pass", "refined"]
    peak = describe(cuts.estimate(cuts.values("CPM", "t_opt")), ".3f")
    sizes = len(split.train.images), len(split.test.images)
    facts = {
        "Quantity": [
            "Training images",
            "Test images",
            "Training descriptors",
            "Test descriptors",
            "t_opt",
        ],
        "Paper": [446, 444, 55_679, 56_590, "0.25"],
        "Ours": [*sizes, len(split.train), len(split.test), peak],
    }
    yield (
        "Table 1 and t_opt",
        _labelled(pd.DataFrame(facts), f"{study.protocol}; counts of the first"),
    )
    yield "Fig. 9a", curves.precision_plot(CPMWords().fit(split.train))
    yield "Fig. 9b", curves.threshold_plot(cuts)
    outputs = {name: rivals.values(name, "output")[0] for name in stages[:2]}
    truth = split.test.images.labels
    yield "Table 2", curves.confusion_plot({n: confusion(truth, o) for n, o in outputs.items()})
    yield "Fig. 10", curves.bar_plot(rivals.class_table(stages), "class rate")
    yield "Fig. 11", curves.precision_size_plot(rivals)
    yield "Fig. 12", curves.size_plot(rivals, ["RNN", "K-means", "one pass", "refined"])
    times = cpm_claims.run_times(rivals).mean().round(1).rename_axis("Job")
    yield "Run times", _labelled(times.reset_index(name="Mean seconds"), study.protocol)


def vwa_sections(train: ImageSet, test: ImageSet, sample: int | None = None) -> Iterator[Section]:
    """The VWA paper. Its Fig. 5 is made of photographs, so only the notebook shows that."""
    study = Study(DenseSIFT().extract(train), DenseSIFT().extract(test))
    books = vwa_trials.codebook_study(study, sample)
    yield "Codebooks", vwa_claims.codebook_table(books)
    yield (
        "Fig. 4",
        curves.bar_plot(books.class_table(list(vwa_trials.TABLE_1)), "average precision"),
    )
    varied = vwa_trials.settings_study(study, sample)
    yield "Settings of C2", vwa_claims.settings_table(varied)
    steadiness = vwa_claims.stability(varied).round(4).reset_index()
    yield "Stability", _labelled(steadiness, study.protocol)
    yield "Verdicts, VWA", vwa_claims.vwa_claims(books, varied)


def beyond_sections(
    objects: ImageSet, train: ImageSet, test: ImageSet, splits: int = 5
) -> Iterator[Section]:
    """The strongest recipes. DINOv2 is among them if the `deep` extra is installed."""

    def usable(recipes: dict[str, beyond.Recipe]) -> dict[str, beyond.Recipe]:
        return {n: r for n, r in recipes.items() if n != "DINOv2" or find_spec("transformers")}

    yield (
        "Beyond, Caltech",
        beyond.recipe_table(usable(beyond.CALTECH_RECIPES), objects, None, splits),
    )
    yield "Beyond, VOC", beyond.recipe_table(usable(beyond.VOC_RECIPES), train, test)


def write_report(sections: Iterable[Section], page: Path) -> Path:
    """Put each section into a Markdown page as it is finished.

    A section lies between comments that name it. Other text on the page is kept.
    """
    for name, content in sections:
        if isinstance(content, Plot):
            file = f"figures/{re.sub(r'[^a-z0-9]+', '-', name.lower())}.png"
            content.save(page.parent / file, dpi=110)
            body = f"![{name}]({file})"
        else:
            body = markdown_table(content)
        text = page.read_text(encoding="utf-8") if page.exists() else f"# {page.stem.title()}\n"
        start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
        if start not in text or end not in text:
            text += f"\n## {name}\n\n{start}{end}\n"
        before, after = text[: text.index(start)], text[text.index(end) :]
        with atomic_write(page) as out:
            out.write(f"{before}{start}\n{body}\n{after}".encode())
    return page


def _scores(results: Results, methods: list[str], kernel: str) -> pd.DataFrame:
    paper = {
        "CPM": "17,575 words, 43.4%",
        "first pass": "6,614 words, 52.5%",
        "refined": "3,818 words, 58.3%",
    }
    rows = [
        (
            method,
            paper.get(method, ""),
            round(results.values(method, "words").mean()),
            describe(results.estimate(100 * results.values(method, kernel=kernel)), ".1f"),
        )
        for method in methods
    ]
    table = pd.DataFrame(rows, columns=["Vocabulary", "Paper", "Mean words", "Accuracy, %"])
    return _labelled(table, f"{results.protocol}; {curves.KERNEL_NAMES[kernel]}")


def _labelled(table: pd.DataFrame, protocol: str) -> pd.DataFrame:
    table.attrs["protocol"] = protocol
    return table
