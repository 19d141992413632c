"""Have the teacher read a sample on the executors, and train the student on the driver.

The sample's size is fixed, so neither the time nor the driver's memory grows with the corpus.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from wmil.core.arrays import pack
from wmil.core.bags import Block
from wmil.core.ragged import as_matrix, contiguous
from wmil.features.embeddings import principal_components
from wmil.features.sequences import SequenceFeaturiser
from wmil.models.blend import Blend
from wmil.models.student import Student
from wmil.settings import rated, which_are_labels
from wmil.text.bags import TextBags
from wmil.training.sampling import draw_balanced, strata_of
from wmil.training.validation import Errors
from wmil_jobs.progress import Countdown, Progress
from wmil_jobs.spark.runtime.resumable import map_resumably
from wmil_jobs.spark.runtime.sampling import balanced_reviews
from wmil_jobs.stages.base import Output
from wmil_jobs.stages.outputs import read_rater, read_vocabulary, rmse_by_aspect
from wmil_jobs.stages.teach import Teach, TeachResult
from wmil_jobs.stages.training_set import TrainingSet, targets_of
from wmil_jobs.store.bags import KeyRange

LESSON_PASSAGES = 120_000
BLENDING_REVIEWS = 4000


def _held_out(corpus: TrainingSet, share: float) -> tuple[TextBags, np.ndarray]:
    """Read some of the validation reviews, a slice at a time, with their targets."""
    tables, slices = [], corpus.slices()
    for index in range(slices):
        if reviews := corpus.read(KeyRange(index, slices)):
            tables.append(reviews.filter(corpus.is_validated_on(reviews, share)))
        if sum(map(len, tables)) >= BLENDING_REVIEWS:
            break
    reviews = pa.concat_tables(tables)
    return TextBags.from_reviews(reviews), targets_of(reviews, corpus.aspects)


def _train_student(
    spark: SparkSession, stage: Teach, corpus: TrainingSet, progress: Progress
) -> tuple[Student, int]:
    """Return the student, not yet blended, and the number of passages that it learned from."""
    # They need PyTorch, which is slow to import.
    from wmil.teaching.distillation import Lessons, distil
    from wmil.teaching.teacher import VECTOR_SIZE, Teacher, scores_in

    def teacher() -> Teacher:
        return Teacher(read_rater(stage.teacher, stage.teacher.config.spec))

    seed, linear = stage.config.train.seed, stage.training.features
    reviews, targets = balanced_reviews(spark, corpus, linear.result.validation_share)
    strata = strata_of(targets, which_are_labels(corpus.aspects))
    sizes = np.diff(reviews.by_passage.offsets)
    drawn = draw_balanced(strata, sizes, LESSON_PASSAGES, np.random.default_rng(seed))
    passages = reviews.by_passage.take(drawn)
    scores = map_resumably(
        spark,
        lambda texts: teacher().read(texts),
        passages.sentences,
        stage.scratch / "passages",
        progress,
        "passages",
    )
    words = SequenceFeaturiser.of_terms(read_vocabulary(linear.vocabulary))
    embedded = map_resumably(
        spark,
        lambda texts: teacher().embed(texts),
        contiguous(words.vocabulary.words),
        stage.scratch / "words",
        progress,
        "words",
    )
    vectors = principal_components(as_matrix(embedded["vector"]), VECTOR_SIZE)

    lessons = Lessons(
        Block(words.transform(passages), targets[drawn]), scores_in(scores), teacher().head
    )
    countdown = Countdown(1)

    def report(done: int, total: int) -> None:
        progress.step(f"the student, epoch {done} of {total}{countdown.left_after(done / total)}")

    weights = distil(lessons, vectors, seed, report)
    even = Blend(*np.zeros((4, targets.shape[1])))
    return Student(words, weights, vectors.astype(np.float16), even), len(scores)


def run(spark: SparkSession, stage: Teach, progress: Progress) -> Output[TeachResult]:
    corpus = TrainingSet.of(stage)
    rater = read_rater(stage.training, stage.config.spec)
    student, passages = _train_student(spark, stage, corpus, progress)

    progress.step("blending the student with the linear model")
    text, targets = _held_out(corpus, stage.training.result.validation_share)
    linear = rater.scorer.score(rater.featuriser.transform(text))
    own = student.score(student.words.transform(text.by_passage))
    blend = Blend.fit(rater.head, linear, own, text.by_passage.offsets, targets)
    student = replace(student, blend=blend)
    stage.student_file.write_bytes(pack(student.to_arrays()))
    predicted = rater.taught_by(student).rate(text).pooled.predicted
    errors = Errors.between(predicted, rater.head.mean, targets)
    return Output(
        TeachResult(passages=passages, errors=rmse_by_aspect(errors, rated(corpus.aspects)))
    )
