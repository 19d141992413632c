"""What `wmil evaluate` prints."""

from itertools import groupby

from wmil.evaluation.comparison import MEAN
from wmil.evaluation.measure import ALL_ASPECTS, CONFIGURED, Measure
from wmil_pipeline.terminal.printing import print_table

FEW_YESES = 100


def _print_ratings(measures: list[Measure]) -> None:
    found = {(m.aspect, m.model, m.metric): m for m in measures}
    aspects, models = (list(dict.fromkeys(key[at] for key in found)) for at in (0, 1))
    header = ["MAE", "MSE", "p", f"than {CONFIGURED}"]

    def figures(aspect: str, model: str) -> list[str]:
        mae, mse = found[aspect, model, "MAE"], found[aspect, model, "MSE"]
        cells = [f"{mae.value:.3f}", f"{mse.value:.3f}"]
        if mse.p_value is None:
            return cells
        verdict = "worse" if mse.value > found[aspect, CONFIGURED, "MSE"].value else "better"
        return [*cells, f"{mse.p_value:.3f}", verdict if mse.p_value < 0.05 else ""]

    reviews = found[ALL_ASPECTS, CONFIGURED, "MSE"].count
    print(f"\nRating errors on {reviews:,} held-out reviews, averaged over the aspects:")
    print_table(["model", *header], ([m, *figures(ALL_ASPECTS, m)] for m in models), (1, 2, 3))
    if len(aspects) > 2:
        rows = []
        for aspect in aspects[:-1]:
            rivals = {
                m: found[aspect, m, "MSE"].value for m in models if not m.startswith(CONFIGURED)
            }
            best = min(rivals, key=rivals.__getitem__)
            rows.append([aspect, *figures(aspect, CONFIGURED), best, *figures(aspect, best)])
        print()
        print_table(["aspect", *header[:2], "best baseline", *header], rows, (1, 2, 4, 5, 6))


def _print_events(measures: list[Measure]) -> None:
    for aspect, group in groupby(measures, lambda measure: measure.aspect):
        own = [measure for measure in group if measure.model != MEAN]
        print(
            f"\nFinding the {own[0].count:,} yeses of '{aspect}'; precision, recall and F1 at 0.5:"
        )
        rows = (
            [model, *(f"{measure.value:.3f}" for measure in figures)]
            for model, figures in groupby(own, lambda measure: measure.model)
        )
        metrics = list(dict.fromkeys(measure.metric for measure in own))
        print_table(["model", *metrics], rows, numeric=range(1, len(metrics) + 1))
        if own[0].count < FEW_YESES:
            print("With so few yeses these are rough. --folds tests on every review.")


def _print_topics(measures: list[Measure]) -> None:
    print(
        "\nTopics, on the randomly drawn labels, each judged by a model that did not learn from it:"
    )
    rows = (
        [
            topic,
            *(cell for m in own for cell in (f"{m.value:.2f}" if m.count else "", f"{m.count:,}")),
        ]
        for topic, own in groupby(measures, lambda measure: measure.aspect)
    )
    print_table(["topic", "precision", "of found", "recall", "of labelled"], rows, (1, 2, 3, 4))
    print("A figure of fewer than 20 reviews is rough.")


def print_measures(measures: list[Measure]) -> None:
    for task, group in groupby(measures, lambda measure: measure.task):
        if task == "rating":
            _print_ratings(list(group))
        elif task == "topics":
            _print_topics(list(group))
        elif task == "yes/no":
            _print_events(list(group))
        else:
            print()
            of = "model" if task == "polarity" else "aspect"
            rows = (
                (m.metric, getattr(m, of).strip("()"), f"{m.value:.3f}", f"{m.count:,}")
                for m in group
            )
            print_table([task, of, "value", "count"], rows, numeric=(2, 3))
