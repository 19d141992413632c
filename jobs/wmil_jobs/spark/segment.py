"""Learn the segmenter and the topics, and assemble the model.

EM runs to convergence on a sample, where a pass is cheap, and then takes one more step over a
larger one on the executors, so that rare words get sound weights too. The driver holds only the
first sample and the labels.
"""

from collections.abc import Container, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, compress

import numpy as np
from pyspark.sql import SparkSession
from threadpoolctl import threadpool_limits

from wmil import model_folder
from wmil.evaluation.polarity import cross_validated_f1
from wmil.evaluation.topics import random_labels
from wmil.features.encoder import SentenceEncoder
from wmil.interfaces import State
from wmil.model import Model
from wmil.models.mir.kind import without_ratings
from wmil.models.rating import Rater
from wmil.segment import learning
from wmil.segment.anchors import has_drifted, related_words
from wmil.segment.detector import word_vectors
from wmil.segment.hmm import Hmm, maximise
from wmil.segment.keywords import Keywords, variants
from wmil.segment.observations import Observer
from wmil.segment.segmenters import CrfSegmenter, SaliencySegmenter, Segmenter
from wmil.segment.words import MAX_WORDS, WordReader
from wmil.settings import ModelSpec, SummarySettings, has_ratings
from wmil.tables.labels import RandomLabels
from wmil.text.bags import TextBags
from wmil.text.contacts import without_contacts
from wmil.text.names import find_names
from wmil.topic_learning import (
    SAMPLE_BYTES,
    SAMPLE_REVIEWS,
    Draft,
    draft_topics,
    with_topics,
    within,
)
from wmil.topics.learning import Guidance
from wmil_jobs.progress import Progress
from wmil_jobs.registry.labelled_reviews import labelled_reviews
from wmil_jobs.registry.stored_model import inherited_topics
from wmil_jobs.sources.labels import read_labels, read_polarities
from wmil_jobs.sources.pretrained import fetch_encoder
from wmil_jobs.sources.topic_labels import read_topic_labels, require_known_topics
from wmil_jobs.spark.runtime.merging import StateFolder
from wmil_jobs.spark.runtime.tasks import run_tasks
from wmil_jobs.stages.base import Output
from wmil_jobs.stages.outputs import read_rater, read_vocabulary
from wmil_jobs.stages.segment import (
    AspectProfile,
    LabelFit,
    PolarityFit,
    Segment,
    SegmentationReport,
    SegmentResult,
)
from wmil_jobs.stages.train import UNTRAINED
from wmil_jobs.stages.training_set import TrainingSet, targets_of, without_copies
from wmil_jobs.store.attempts import Attempt
from wmil_jobs.store.bags import KeyRange, part_file
from wmil_jobs.store.parquet_files import parquet_file
from wmil_jobs.store.storage import Location

EM_REVIEWS, LAST_STEP_REVIEWS = 12_000, 60_000
SLICES_PER_TASK = 8  # of which only the keys and ratings are read


def _record_trained(spark: SparkSession, stage: Segment, corpus: TrainingSet) -> list[Location]:
    """Write down which reviews the model has trained on, for the column `in_training`."""
    if not has_ratings(stage.config.aspects):
        return []
    folder, slices, training = stage.folder / "trained", corpus.slices(), stage.training.result
    share, tasks = training.validation_share, -(-slices // SLICES_PER_TASK)
    sample = corpus.balanced_sample() if stage.config.model.traits.is_fine_tuned else None

    def record(task: int) -> tuple[list[Location], int]:
        attempt, rows = Attempt(), 0
        for index in range(task, slices, tasks):
            if reviews := corpus.read(KeyRange(index, slices), ("fingerprint",)):
                rows += len(reviews)
                is_trained = corpus.is_trained_on(reviews, share, sample)
                if trained := reviews.select(["key", "fingerprint"]).filter(is_trained):
                    file = attempt.own(part_file(folder, index))
                    with parquet_file(file, trained.schema) as writer:
                        writer.write_table(trained)
        return attempt.files, rows

    files, rows = zip(*run_tasks(spark, tasks, record), strict=True)
    corpus.expect_all_read(rows)
    return list(chain.from_iterable(files))


def _expected_counts(
    spark: SparkSession, stage: Segment, corpus: TrainingSet, reader: WordReader, hmm: Hmm
) -> np.ndarray:
    """Take the expectation step of EM over the larger sample."""
    slices, counted = corpus.slices(), corpus.slices_with(LAST_STEP_REVIEWS)
    counts = StateFolder(stage.scratch, min(counted, 2))
    shape = np.vstack([hmm.lift, *hmm.chain]).shape

    def count(task: int) -> tuple[int, State]:
        total, rows_read = np.zeros(shape), 0
        for index in range(task, counted, counts.tasks):
            if reviews := corpus.read(KeyRange(index, slices)):
                rows_read += len(reviews)
                text = TextBags.from_reviews(without_copies(reviews))
                total += hmm.expected_counts(reader.read(text))
        return rows_read, {"counts": total.ravel()}

    def add_up(_block: int, results: Iterable[State]) -> State:
        return {"counts": sum((result["counts"] for result in results), np.zeros(1))}

    rows_read, merged = counts.merge(spark, count, add_up)
    if counted == slices:
        corpus.expect_all_read(rows_read)
    return merged.read()["counts"].reshape(shape)


def _unused_keywords(spec: ModelSpec, reader: WordReader, sample: TextBags) -> list[str]:
    """Warn of keywords that do not occur, and of aspects that have nothing to start from."""
    pairs = [(name, word) for name, aspect in spec.aspects.items() for word in aspect.keywords]
    found = Keywords([variants(word, reader.vocabulary) for _, word in pairs]).hits(sample.tokens)
    where = (
        "any review" if len(sample) >= reader.reviews else f"a sample of {len(sample):,} reviews"
    )
    warnings = [
        f"The keyword '{word}' of aspect '{name}' does not occur in {where}. Check its spelling."
        for (name, word), occurs in zip(pairs, found.sum(axis=0), strict=True)
        if not occurs
    ]
    is_named = reader.keywords.hits(sample.tokens).sum(axis=0)
    return warnings + [
        f"Nothing in the text names the aspect '{name}'. Give it `keywords` that reviewers use."
        for name, named in zip(spec.aspects, is_named, strict=True)
        if not named and name != "overall"
    ]


def _reader(
    stage: Segment, spec: ModelSpec, widened: Container[str], encoder: SentenceEncoder | None
) -> WordReader:
    """Make the reader of words. The `widened` aspects, and described ones, get related keywords."""
    counted, aspects = stage.training.features.vocabulary, dict(spec.aspects)
    words, reviews = read_vocabulary(counted).single_words(MAX_WORDS), counted.result.reviews
    for name, aspect in spec.aspects.items():
        if aspect.description or name in widened:
            keywords = *aspect.keywords, *related_words(name, aspect, words, reviews, encoder)
            aspects[name] = aspect.model_copy(update={"keywords": keywords})
    return WordReader.build(words, reviews, aspects)


def _drift_warning(name: str, is_held: bool) -> str:
    remedy = "It now keeps to its keywords; add any" if is_held else "Give it `keywords`"
    return (
        f"Most sentences that the rating of '{name}' points to are unlike those that name it, so "
        f"few reviews may discuss it. {remedy} that reviewers use, or a `description`."
    )


def _learn(
    spark: SparkSession,
    stage: Segment,
    corpus: TrainingSet,
    rater: Rater,
    sample: TextBags,
    encoder: SentenceEncoder | None,
) -> tuple[Segmenter, SegmentationReport]:
    spec, label_files = rater.spec, stage.label_files
    labelled = read_labels(label_files, list(spec.aspects)) if label_files else None
    if (method := spec.segment.method) == "saliency" or (len(spec.aspects) == 1 and not labelled):
        return SaliencySegmenter(), SegmentationReport(method="saliency", warnings=[])
    reader = _reader(stage, spec, (), encoder)
    warnings = _unused_keywords(spec, reader, sample)

    vectors = word_vectors(reader, sample) if rater.rule else None
    rated, is_narrow = rater.rate(sample), np.zeros(len(spec.aspects), bool)
    hmm, seeds = learning.start_hmm(rated, reader, spec, is_narrow)
    if vectors is not None and not labelled:
        text = reader.read(sample)
        drifted = has_drifted(text, hmm.marginals(text).argmax(axis=1), vectors)
        for at, (name, aspect) in enumerate(spec.aspects.items()):
            if drifted[at] and aspect.rating and name != "overall":
                is_narrow[at] = bool(aspect.keywords or aspect.description or encoder)
                warnings.append(_drift_warning(name, is_narrow[at]))
    if is_narrow.any():
        reader = _reader(stage, spec, list(compress(spec.aspects, is_narrow)), encoder)
        hmm, seeds = learning.start_hmm(rated, reader, spec, is_narrow)
    if len(sample) < corpus.reviews:
        hmm = maximise(
            _expected_counts(spark, stage, corpus, reader, hmm), seeds, hmm.claims, reader
        )

    observer = Observer(reader, hmm, spec.segment.features)
    examples = (
        rated if spec.model.traits.is_fine_tuned else rater.rate(learning.crf_examples(sample))
    )
    crf = learning.imitate(hmm, observer, examples, method)
    label_fit = LabelFit()
    if labelled:
        seen = observer.observe(rater.rate(labelled.text))
        fit = learning.learn_from_labels(seen, labelled.allowed, method, spec.segment.l2, crf)
        crf = fit.crf
        label_fit = LabelFit(labelled_reviews=len(labelled.text), l2=fit.l2, accuracy=fit.accuracy)

    segmenter = CrfSegmenter(observer, crf)
    if vectors is not None:
        is_bounded = is_narrow | [not (a.column or labelled) for a in spec.aspects.values()]
        segmenter = learning.with_detector(segmenter, spec, vectors, examples, is_bounded.tolist())
    aspects = segmenter.segment(examples).aspects
    names = find_names(sample.sentences, sample.tokens, spec.text.language)
    words = learning.telling_words(reader, examples.text, aspects, names)
    profiles = {
        name: AspectProfile(share=float(np.mean(aspects == at)), words=words[at])
        for at, name in enumerate(spec.aspects)
    }
    return segmenter, SegmentationReport(
        method=method, warnings=warnings, aspects=profiles, **dict(label_fit)
    )


def _with_polarity(
    stage: Segment,
    rater: Rater,
    sample: TextBags,
    targets: np.ndarray,
    share: float,
    encoder: SentenceEncoder | None,
) -> tuple[Rater, PolarityFit | None]:
    found, is_mixed = read_polarities(stage.label_files, False), stage.config.input.language_column
    suited = rater.suited_to(sample, targets, share, encoder, found, bool(is_mixed))
    if not found:
        return suited, None
    before, after = cross_validated_f1(suited, sample, targets, share, found)
    return suited, PolarityFit(
        sentences=int(np.sum(found.classes >= 0)), before=before, after=after
    )


def _topic_sample(corpus: TrainingSet, spec: ModelSpec) -> TextBags:
    reviews = corpus.sample(spec.model.traits.affordable(SAMPLE_REVIEWS))
    return TextBags.from_reviews(without_contacts(within(reviews, SAMPLE_BYTES)))


def _with_topics(
    spark: SparkSession,
    model: Model,
    stage: Segment,
    corpus: TrainingSet,
    draft: Draft | None,
) -> tuple[Model, RandomLabels | None]:
    config, labels = stage.config, read_topic_labels(stage.topic_label_files)
    found = labelled_reviews(config, corpus, model, labels, partial(run_tasks, spark))
    guidance = Guidance(
        config.topics,
        found[0] if found else None,
        inherited_topics(stage),
        partial(require_known_topics, labels),
    )
    model = with_topics(model, draft, corpus.reviews, guidance)
    if not found:
        return model, None
    labelled, rows = found
    chances = np.array([row.probability for row in rows], float)
    return model, random_labels(
        model.topic_finder, labelled, [row.review_id for row in rows], chances
    )


def run(spark: SparkSession, stage: Segment, progress: Progress) -> Output[SegmentResult]:
    # How to summarise is decided when scoring, so it is no part of the stored model.
    spec = stage.config.spec.model_copy(update={"summaries": SummarySettings()})
    corpus = TrainingSet.of(stage)
    reviews = corpus.sample(spec.model.traits.affordable(EM_REVIEWS))
    sample = TextBags.from_reviews(without_contacts(reviews))
    if has_ratings(spec.aspects):
        rater, trained = read_rater(stage.training, spec), dict(stage.training.result)
    else:
        rater = without_ratings(spec, read_vocabulary(stage.training.features.vocabulary))
        trained = dict(UNTRAINED) | {"training_reviews": corpus.reviews}
    encoder = fetch_encoder(stage.config.encoder).remembering() if stage.config.encoder else None
    # The matrices are too small to share among threads, which would only wait for each other.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(2) as meanwhile:
        for_topics = meanwhile.submit(_topic_sample, corpus, spec)
        recorded = meanwhile.submit(_record_trained, spark, stage, corpus)
        progress.step("learning polarity")
        targets, share = targets_of(reviews, spec.aspects), len(reviews) / corpus.reviews
        rater, agreement = _with_polarity(stage, rater, sample, targets, share, encoder)
        rater = rater.with_second_opinion(sample, targets, share, encoder) if encoder else rater
        progress.step("finding aspects and topics")
        rated = rater.quick.rate(for_topics.result())
        learned = meanwhile.submit(_learn, spark, stage, corpus, rater.quick, sample, encoder)
        draft = draft_topics(rater, rated, encoder)
        segmenter, report = learned.result()
        model, drawn = _with_topics(spark, Model(stage.key, rater, segmenter), stage, corpus, draft)
    if encoder and encoder.tokeniser.usage.is_pooling_assumed:
        report.warnings.append(
            "The encoder declares no pooling, so the mean is taken. If it was trained for another, "
            "put its files in a folder, with a 1_Pooling/config.json that says so."
        )
    result = SegmentResult(
        **trained,
        segmentation=report,
        polarity=agreement,
        random_labels=drawn,
        trained_slices=corpus.slices(),
    )
    card = result.model_dump(exclude={"trained_slices"}, exclude_none=True)
    for name, data in model_folder.to_files(model, card).items():
        (stage.folder / f"model/{name}").write_bytes(data)
    return Output(result, recorded.result())
