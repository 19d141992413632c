"""Turn the sentence encoder on in the settings that `wmil init` writes, and say what it costs."""

from dataclasses import dataclass

from wmil.kinds import ENGLISH_ENCODER, MULTILINGUAL_ENCODER

DOWNLOADS = {ENGLISH_ENCODER: "90 MB", MULTILINGUAL_ENCODER: "490 MB"}


@dataclass(frozen=True)
class Advice:
    lines: list[str]  # of the settings
    message: str


def advise(is_english: bool, may_download: bool) -> Advice:
    """Advise on reviews that are all in English, or are not."""
    encoder = ENGLISH_ENCODER if is_english else MULTILINGUAL_ENCODER
    lines = ["[model]", "encoder = true  # a small pretrained model that knows what sentences mean"]
    download = f"{encoder} ({DOWNLOADS[encoder]}) from Hugging Face"
    if may_download:
        return Advice(
            ["", *lines],
            f"The first run downloads {download}, and takes a few minutes on two cores. No review "
            "is sent anywhere. To do without, delete [model].",
        )
    return Advice(
        ["", *(f"# {line}" for line in lines)],
        "Nothing will be downloaded. For better topics, uncomment [model], which fetches "
        f"{download}.",
    )
