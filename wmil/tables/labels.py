"""The randomly drawn labels, as a model's card keeps them to correct the findings."""

from pydantic import BaseModel

ID_DIGITS = 16


class RandomLabel(BaseModel):
    """One review. Had the model not learned from it, it would have `gained` and `lost` topics."""

    id: str  # the start of the MD5 of its id
    chance: float
    topics: list[str]
    gained: list[str]
    lost: list[str]


class RandomLabels(BaseModel):
    named: list[str]  # the topics that were looked for: those of any label, and the user's own
    reviews: list[RandomLabel]
