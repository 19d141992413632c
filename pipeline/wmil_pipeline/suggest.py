"""`wmil suggest`: themes in the reviews, as aspects to paste into the settings."""

import json
import re

from wmil.bags import TextBags
from wmil.segment.lexicon import Lexicon
from wmil.settings import primary
from wmil.text.vocabulary import Vocabulary, commonest, count_terms
from wmil.themes import Theme, find_themes
from wmil_jobs.config import load_config
from wmil_pipeline.runs import running
from wmil_pipeline.summary import printable
from wmil_pipeline.trained import Trained

SAMPLE_REVIEWS = 20_000


def _name(theme: Theme, taken: list[str]) -> str:
    usable = (word for word in theme.keywords if re.fullmatch("[a-z]+", word) and word not in taken)
    return next(usable, f"theme_{len(taken)}")


def _print_theme(theme: Theme, name: str, span: float) -> None:
    print(
        f"\n# In {theme.share:.0%} of reviews. {theme.complaint_share:.0%} complain, which moves "
        f"their rating by {span * theme.complaint_effect:+.2f}; praise by "
        f"{span * theme.praise_effect:+.2f}."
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
    counts = count_terms(sample.tokens, sample.offsets, ngrams=1)
    lexicon = Lexicon.build(Vocabulary(commonest(counts, 2, len(counts))), len(sample), {})
    themes = find_themes(
        rater.rate(sample), lexicon, rater.primary_column, count, config.train.seed
    )
    low, high = config.aspects[primary(config.aspects)].bounds
    print(f"# Themes in {len(sample):,} reviews; those whose complaints cost most come first.")
    print("# Paste the ones you want into your settings, and rename, merge or trim them freely.")
    taken = list(config.aspects)
    for theme in themes:
        taken.append(_name(theme, taken))
        _print_theme(theme, taken[-1], high - low)
