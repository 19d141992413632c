"""`wmil evaluate`: is the model better than something simpler, and do its explanations hold?"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

import numpy as np
import pyarrow as pa

from wmil.core.bags import is_rated
from wmil.errors import DataError, InputMissingError, SettingsError
from wmil.evaluation import sentences
from wmil.evaluation.comparison import Comparison
from wmil.evaluation.events import event_scores
from wmil.evaluation.measure import CONFIGURED, Measure
from wmil.evaluation.ratings import rating_errors
from wmil.evaluation.topics import topic_scores
from wmil.features.sequences import SequenceFeaturiser
from wmil.features.vectors import VectorFeaturiser
from wmil.interfaces import Pretrained
from wmil.polarity.learning import Polarities
from wmil.settings import has_ratings, rated
from wmil.text.bags import TextBags
from wmil_jobs.config import Config, load_config
from wmil_jobs.observe import Goal
from wmil_jobs.registry.labelled_reviews import labelled_reviews
from wmil_jobs.sources import labels
from wmil_jobs.sources.files import find_files
from wmil_jobs.sources.pretrained import fetch_for_trainer, fetch_transformer
from wmil_jobs.sources.topic_labels import read_topic_labels
from wmil_jobs.stages import Ingest
from wmil_jobs.stages.training_set import TrainingSet, targets_of
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.parquet_files import write_parquet
from wmil_jobs.store.storage import Location, locate
from wmil_pipeline.commands.trained import Trained
from wmil_pipeline.runners.invocation import Run, running
from wmil_pipeline.terminal.evaluation import print_measures

FAITHFULNESS_REVIEWS = 2000
ON_ALL_REVIEWS = f"{CONFIGURED}, on all reviews"
WITHOUT_LABELS, WITH_LABELS = (
    f"{CONFIGURED}, without the labels",
    f"{CONFIGURED}, taught by other labels",
)
SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("task", "model", "aspect", "metric")),
        ("value", pa.float64()),
        ("count", pa.int64()),
        ("p_value", pa.float64()),
    ]
)


@dataclass(frozen=True)
class Options:
    """The flags of `wmil evaluate`, which cli.py describes."""

    test: str | None
    folds: int | None
    max_reviews: int
    quick: bool
    recall: float
    polarity: str | None
    attention: str | None


def _files(path: str | None, config: Config) -> list[Location]:
    found = find_files(locate(path).uri, config.output.path) if path else []
    if path and not found:
        raise InputMissingError(f"There is no file {path}. Check the path.")
    return [file.location for file in found]


def _rated_sample(corpus: TrainingSet, size: int) -> tuple[TextBags, np.ndarray]:
    """Draw up to `size` rated reviews, with their ratings from 0 to 1."""
    reviews = corpus.sample(2 * size * corpus.reviews // corpus.rated_reviews)
    targets = targets_of(reviews, corpus.aspects)
    chosen = np.flatnonzero(is_rated(targets))[:size]
    return TextBags.from_reviews(reviews.take(chosen)), targets[chosen]


def _test_set(run: Run, source: str) -> TrainingSet:
    """Ingest the reviews of `--test`, as a batch that is never published."""
    stage = Ingest(run.config, "_test", locate(source).uri)
    run.reach(Goal(run.config, stage=stage))
    if not stage.result.rated_reviews:
        raise DataError(f"{source} has no rated review. It needs the training input's columns.")
    return TrainingSet.of_batches(run.config, (stage,))


def _pretrained(trained: Trained) -> Pretrained:
    """Return what the model started from, so that its copies can start from it too."""
    featuriser = trained.model.rater.featuriser
    if isinstance(featuriser, VectorFeaturiser):
        return featuriser.embedder
    model = trained.stage.config.model
    if isinstance(featuriser, SequenceFeaturiser):
        return fetch_for_trainer(model, featuriser.vocabulary)
    return fetch_transformer(model.pretrained) if model.pretrained else None


def _compare(
    run: Run,
    trained: Trained,
    test: TrainingSet | None,
    polarities: Polarities | None,
    options: Options,
) -> Iterator[Measure]:
    """Train the model and the baselines on one sample, and measure each on unseen reviews."""
    spec, rater = run.config.spec, trained.model.rater
    text, targets = _rated_sample(trained.corpus, options.max_reviews)
    is_sampled = len(text) < trained.corpus.rated_reviews
    if is_sampled:
        print(
            f"The baselines run in one process, so every model is trained on a sample: "
            f"{len(text):,} of the {trained.corpus.rated_reviews:,} rated reviews (--max-reviews)."
        )
    for name, count in zip(rated(spec.aspects), (~np.isnan(targets)).sum(axis=0), strict=True):
        if count < 10:
            raise DataError(
                f"Only {count} reviews of the sample rate '{name}'. Raise --max-reviews."
            )
    polarity_text = polarities.text if polarities else None
    comparison = Comparison(
        spec, _pretrained(trained), options.quick, polarity_text, run.shared.display.step
    )
    if test:
        unseen, truth = _rated_sample(test, options.max_reviews)
        predictions = comparison.predict(text, targets, unseen)
        if (
            is_sampled or rater.second_opinion or run.config.labeller
        ):  # the copies learn from stars alone
            predictions.ratings[ON_ALL_REVIEWS] = rater.rate(unseen).pooled.predicted
    else:
        order = np.random.default_rng(spec.train.seed).permutation(len(text))
        folds = np.array_split(order, options.folds or 5)[: options.folds or 1]
        predictions, truth = (
            comparison.cross_predict(text, targets, folds),
            targets[np.concatenate(folds)],
        )
    yield from rating_errors(spec, predictions.ratings, truth)
    yield from event_scores(spec, predictions.ratings, truth, options.recall)
    if polarities:
        for model, polarity in predictions.polarity.items():
            yield _polarity_score(model, polarity, polarities)


def _polarity_score(model: str, polarity: np.ndarray, labelled: Polarities) -> Measure:
    is_known = labelled.classes >= 0
    return replace(
        sentences.spot_score(polarity[is_known], labelled.classes[is_known]), model=model
    )


def _polarity_fit(trained: Trained) -> Iterator[Measure]:
    if fit := trained.stage.result.polarity:
        for model, value in ((WITHOUT_LABELS, fit.before), (WITH_LABELS, fit.after)):
            yield Measure("polarity", "macro-F1 of polarity_label", value, fit.sentences, model)


def _segmentation(trained: Trained) -> Iterator[Measure]:
    if trial := trained.label_trial():
        found = trial.nested(trained.stage.config.segment.l2)
        yield from sentences.segmentation_scores(found, trial.allowed, trial.labelled.text.offsets)


def _topics(config: Config, trained: Trained) -> Iterator[Measure]:
    labels = read_topic_labels(trained.stage.topic_label_files)
    if not (found := labelled_reviews(config, trained.corpus, trained.model, labels)):
        return
    chances = np.array([label.probability for label in found[1]], float)
    if np.isnan(chances).all():
        print(
            "No row of `codebook.labels` has a `probability`, so they teach the topics but cannot "
            "say how right these are. `wmil label --topics` draws reviews that can."
        )
    yield from topic_scores(
        replace(trained.model.topic_finder, settings=config.topics), found[0], chances
    )


def evaluate(path: str, options: Options, verbose: bool) -> None:
    if options.test and options.folds:
        raise SettingsError("Give either --test or --folds.")
    config = load_config(path)
    # Read first, so that a mistake in them shows before the training.
    polarities = labels.read_polarities(
        _files(options.polarity or config.segment.labels, config), required=bool(options.polarity)
    )
    has_labels = polarities or config.segment.labels or config.codebook.labels
    if not (has_ratings(config.aspects) or has_labels):
        raise SettingsError(
            "With neither ratings nor labels there is nothing to measure the model by. Fill in "
            "the file of `wmil label`, or of `wmil label --topics`."
        )
    attention_labels = options.attention and labels.read_attention(
        _files(options.attention, config), list(rated(config.aspects))
    )
    with running(config, path, "evaluate", verbose) as run:
        test = _test_set(run, options.test) if options.test else None
        trained = Trained.build(run)
        rater, display = trained.model.rater, run.shared.display
        with display.stage("evaluate", None):
            measures = list[Measure]()
            if has_ratings(config.aspects):
                measures += _compare(run, trained, test, polarities, options)
                sample = (test or trained.corpus).sample(FAITHFULNESS_REVIEWS)
                text = TextBags.from_reviews(sample)
                measures += sentences.faithfulness(rater, text, config.train.seed)
            display.step("sentences")
            if polarities and options.polarity:  # or else it has learned from them
                found = rater.rate(polarities.text).polarity
                measures.append(_polarity_score(ON_ALL_REVIEWS, found, polarities))
            measures += [*_polarity_fit(trained), *_segmentation(trained)]
            display.step("topics")
            measures += _topics(config, trained)
        if attention_labels:
            saliency = rater.rate(attention_labels.text).pooled.saliency
            for at, name in enumerate(rated(config.aspects)):
                is_known = ~np.isnan(attention_labels.scores[:, at])
                columns = (
                    values[is_known, at]
                    for values in (saliency, attention_labels.scores, attention_labels.confidence)
                )
                measures += sentences.attention_agreement(name, *columns)
        file = Warehouse.of(config).root / "evaluation.parquet"
        write_parquet(file, pa.Table.from_pylist(list(map(asdict, measures)), SCHEMA))
    print_measures(measures)
    print(f"\nThese figures are in {file}")
