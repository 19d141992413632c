"""`wmil demo`: the whole pipeline on synthetic reviews."""

import csv
import io
from importlib.resources import files
from pathlib import Path

import wmil
from wmil.errors import SettingsError
from wmil_jobs.config import load_config
from wmil_pipeline.commands.demo.incidents import with_incidents
from wmil_pipeline.commands.demo.synthetic import synthetic_reviews
from wmil_pipeline.commands.run import run
from wmil_pipeline.terminal.printing import print_table

REVIEWS = 4000
EXAMPLE = (
    "We arrived on a Friday in June. The room was spotless. Sadly the receptionist was rude. "
    "The coffee was delicious!"
)


def _as_csv(reviews: list[dict[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(reviews[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(reviews)
    return text.getvalue()


def write_demo(folder: Path) -> Path:
    """Write the demo's reviews and settings, unless they exist, and return the settings file."""
    settings = files(__package__).joinpath("wmil.toml").read_text()
    config, reviews = folder / "wmil.toml", folder / "synthetic_reviews.csv"
    if config.exists() and reviews.name.encode() not in config.read_bytes():
        raise SettingsError(f"{config} is not the demo's. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not config.exists():
        config.write_text(settings)
    if not reviews.exists():
        reviews.write_text(_as_csv(list(with_incidents(synthetic_reviews(REVIEWS)))))
    return config


def run_demo(folder: Path) -> None:
    config = write_demo(folder)
    print(f"These {REVIEWS:,} hotel reviews are synthetic, and easier than real ones.", flush=True)
    run(str(config))
    analysis = wmil.load(load_config(config).output.path + "/model").analyze([EXAMPLE])
    overall = analysis.ratings.to_pylist()[0]
    print(
        f"\nA new review gets {overall['predicted']:.2f} stars. "
        f"The average is {overall['baseline']:.2f}, and each sentence adds:"
    )
    rows = (
        (f"{dict(s['contribution'])[overall['aspect']]:+.2f}", s["aspect"] or "-", s["text"])
        for s in analysis.sentences.to_pylist()
    )
    print_table(["stars", "aspect", "sentence"], rows, numeric=(0,))
    print(f"\nOpen {Path(load_config(config).output.path, 'report.html').as_uri()} in a browser.")
    print(f"The settings are in {config}. For your own reviews, start with `wmil init FILE`.")
