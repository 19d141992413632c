"""Where the public corpora are, and what they rate. It imports nothing heavy."""

import os
from pathlib import Path

DATA = Path(os.environ.get("WMIL_DATA", Path(__file__).parents[2] / "shared/data")).resolve()
ASPECTS = {
    "beer": ["look", "smell", "feel", "taste", "overall"],
    "hotels": [
        "overall",
        "value",
        "rooms",
        "location",
        "cleanliness",
        "checkin",
        "service",
        "business",
    ],
    "restaurants": ["overall"],
    "movies": ["overall"],
}
