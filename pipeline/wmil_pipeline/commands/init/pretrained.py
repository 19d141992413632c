"""Choose the pretrained model that `wmil init` writes into the settings, and say what it costs."""

from dataclasses import dataclass

from wmil.core.extras import has_extra, install_command
from wmil.kinds import ENGLISH_ENCODER, ENGLISH_LABELLER, MULTILINGUAL_ENCODER, TEACHER_KIND

SMALL_CORPUS = 5000  # reviews; with more, a student rates as well and scores far sooner
DOWNLOADS = {ENGLISH_ENCODER: "90 MB", MULTILINGUAL_ENCODER: "480 MB", ENGLISH_LABELLER: "1 GB"}


@dataclass(frozen=True)
class Advice:
    lines: list[str]  # of the settings
    message: str


def advise(
    reviews: int, is_english: bool, has_ratings: bool, has_languages: bool, may_download: bool
) -> Advice:
    """Advise on a corpus of at least so many reviews. A language column rules the labeller out."""
    encoder = ENGLISH_ENCODER if is_english else MULTILINGUAL_ENCODER
    is_asked = is_english and has_ratings and not has_languages
    if reviews < SMALL_CORPUS:
        lines = [f'kind = "{TEACHER_KIND}"  # it reads every sentence', f'pretrained = "{encoder}"']
        scoring = "Scoring takes a few minutes for 5,000 reviews."
    else:
        lines = [f'teacher = "{encoder}"  # it trains a small, fast student']
        scoring = "Scoring stays fast, and needs no PyTorch."
    labeller = f'"{ENGLISH_LABELLER}"' if is_asked else "false"
    lines = ["[model]", *lines, f"labeller = {labeller}  # asked about a sample of sentences"]
    downloads = " and ".join(
        f"{name} ({DOWNLOADS[name]})" for name in [encoder] + [ENGLISH_LABELLER] * is_asked
    )
    minutes = 20 if is_english else 30
    cost = (
        f"The first run downloads {downloads}, and trains for about {minutes} minutes "
        f"on two cores, in 8 GB or more. {scoring}"
    )
    if may_download and has_extra("transformer"):
        return Advice(["", *lines], f"{cost} To do without, delete [model].")
    install = "" if has_extra("transformer") else f"run `{install_command('transformer')}` and "
    return Advice(
        ["", *(f"# {line}" for line in lines)],
        f"A pretrained model reads sentences better. To use one, {install}uncomment [model].",
    )
