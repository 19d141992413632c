"""`wmil suggest`: themes in the reviews, as aspects to paste into the settings."""

import json
import re

from wmil.core.bags import TextBags
from wmil.settings import primary
from wmil.topics.themes import Theme, find_themes
from wmil_jobs.config import load_config
from wmil_pipeline.runners.invocation import running
from wmil_pipeline.terminal.printing import printable
from wmil_pipeline.trained import Trained

SAMPLE_REVIEWS = 20_000


def _name(theme: Theme, taken: list[str]) -> str:
    usable = (word for word in theme.keywords if re.fullmatch("[a-z]+", word) and word not in taken)
    return next(usable, f"theme_{len(taken)}")


def _print_theme(theme: Theme, name: str) -> None:
    print(
        f"\n# In {theme.share:.0%} of reviews. {theme.complaint_share:.0%} complain, which moves "
        f"their rating by {theme.complaint_effect:+.2f}; praise by "
        f"{theme.praise_effect:+.2f}."
    )
    for sign, quotes in (("-", theme.complaints), ("+", theme.praise[:1])):
        for quote in quotes:
            print(f"#   {sign} {printable(quote, 150)}")
    print(f"[aspects.{name}]\nkeywords = {json.dumps(theme.keywords, ensure_ascii=False)}")


def suggest_aspects(path: str, count: int, verbose: bool) -> None:
    config = load_config(path)
    with running(config, "suggest", verbose) as run:
        trained = Trained.build(run, path)
        rater, sample = (
            trained.model.rater,
            TextBags.from_reviews(trained.corpus.sample(SAMPLE_REVIEWS)),
        )
    rated, (low, high) = rater.rate(sample), config.aspects[primary(config.aspects)].bounds
    contribution = (high - low) * rated.pooled.contribution[:, rater.primary_column]
    themes = find_themes(sample, rated.polarity, contribution, count, config.train.seed)
    print(f"# Themes in {len(sample):,} reviews; those whose complaints cost most come first.")
    print("# Paste the ones you want into your settings, and rename, merge or trim them freely.")
    taken = list(config.aspects)
    for theme in themes:
        taken.append(_name(theme, taken))
        _print_theme(theme, taken[-1])
