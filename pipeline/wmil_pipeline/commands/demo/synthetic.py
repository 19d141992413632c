"""Synthetic hotel reviews, assembled from phrases. No real guest or hotel is behind them.

They have what makes real ones hard: mixed opinions, negation, filler, stars that only roughly
follow the text, and missing ratings.
"""

import datetime as dt
import random
from collections.abc import Iterator

# Per topic: subjects, then verdicts on them from worst to best, then sentences of their own.
_TOPICS = {
    "rooms": (
        ["the room", "our room", "the bed", "the bathroom", "the shower", "the suite"],
        [
            ["filthy", "mouldy and damp", "falling apart", "covered in stains"],
            ["cramped", "worn", "not very clean", "dated and dark"],
            ["adequate", "basic", "an ordinary size"],
            ["comfortable", "clean", "roomy", "not cramped at all"],
            ["spotless", "huge and bright", "beautifully furnished"],
        ],
        [
            ["We found hair in the sheets", "The toilet leaked all night"],
            ["The mattress sagged", "Thin walls kept us awake"],
            ["There was a desk and a small wardrobe"],
            ["We slept well on soft pillows", "Fresh towels came daily"],
            ["I have never slept on a better mattress"],
        ],
    ),
    "service": (
        ["the staff", "the service", "the receptionist", "the manager", "the front desk"],
        [
            ["rude", "hostile", "dismissive and rude"],
            ["slow", "not helpful", "indifferent", "disorganised"],
            ["polite enough", "fine"],
            ["friendly", "helpful", "quick and polite", "never rude"],
            ["wonderfully attentive", "warm and thoughtful", "outstanding"],
        ],
        [
            ["They lost our booking and blamed us", "Nobody apologised when we complained"],
            ["We queued for ages to check in", "Nobody answered the phone"],
            ["They asked for a deposit at check in"],
            ["They kept our luggage with a smile", "They let us check in early"],
            ["The concierge went out of her way to help us"],
        ],
    ),
    "location": (
        ["the location", "the neighbourhood", "the area", "the street outside"],
        [
            ["unsafe after dark", "miles from anything"],
            ["inconvenient", "far from the centre", "not central"],
            ["unremarkable", "mostly offices"],
            ["handy for the metro", "central", "close to the shops"],
            ["perfect for walking everywhere", "unbeatable"],
        ],
        [
            ["It took an hour and two buses to reach the old town"],
            ["The station is a long walk uphill", "You need a taxi to get anywhere"],
            ["The station is about twenty minutes away"],
            ["The museums are a short walk away"],
            ["The harbour and the old town are on the doorstep"],
        ],
    ),
    "breakfast": (
        ["breakfast", "the breakfast buffet", "the coffee", "the morning bread"],
        [
            ["inedible", "stale and cold"],
            ["bland", "not fresh", "overpriced"],
            ["the usual continental kind", "simple"],
            ["tasty", "fresh", "varied"],
            ["delicious", "a feast"],
        ],
        [
            ["The eggs were rubbery and the milk was sour"],
            ["The pastries ran out by eight"],
            ["There was cereal, toast and juice"],
            ["Eggs are cooked to order", "There was plenty of fresh fruit"],
            ["The homemade pastries and fruit were a treat"],
        ],
    ),
}
_VERDICTS = [
    ["Never again", "Overall a miserable stay", "Avoid this place"],
    ["I would not recommend it", "Overall a disappointment", "We will not be back"],
    ["Overall it was fine for a night", "We might return"],
    ["I would recommend it", "Overall a pleasant stay", "We would come back"],
    ["We cannot wait to come back", "Overall the best stay in years"],
]
_FILLER = [
    "We arrived on a {day} in {month}",
    "I was in town for a conference in {month}",
    "My sister booked the trip for her birthday",
    "It rained on {day}",
    "Our flight landed late on {day}",
    "We travelled with two children in {month}",
]
_FRAMES = ["{} was {}", "{} was {}", "I found {} {}", "we thought {} was {}", "{} seemed {} to me"]
_HOTELS = [
    f"{a} {b}" for a in ("Amber", "Birch", "Cobalt", "Dune") for b in ("Inn", "Lodge", "Court")
]


def _level(value: float) -> int:
    return min(4, max(0, round(value)))


def _sentence(rng: random.Random, topic: str, level: int) -> str:
    subjects, verdicts, remarks = _TOPICS[topic]
    if rng.random() < 0.35:
        return rng.choice(remarks[level])
    return rng.choice(_FRAMES).format(rng.choice(subjects), rng.choice(verdicts[level]))


def _text(rng: random.Random, felt: dict[str, float], overall: float) -> str:
    day = rng.choice(["Monday", "Thursday", "Friday", "Sunday"])
    month = rng.choice(["March", "June", "September", "December"])
    sentences = [f.format(day=day, month=month) for f in rng.sample(_FILLER, rng.randrange(3))]
    for topic in rng.sample(list(_TOPICS), rng.randint(1, 4)):
        levels = (_level(rng.gauss(felt[topic], 0.5)) for _ in range(rng.randint(1, 2)))
        sentences += dict.fromkeys(_sentence(rng, topic, level) for level in levels)
    if rng.random() < 0.5:
        sentences.append(rng.choice(_VERDICTS[_level(rng.gauss(overall, 0.5))]))
    return " ".join(f"{s[0].upper()}{s[1:]}{rng.choice('......!')}" for s in sentences)


def synthetic_reviews(count: int, seed: int = 0) -> Iterator[dict[str, object]]:
    rng = random.Random(seed)
    # The hotels are the same for every seed.
    quality = {h: {t: random.Random(h + t).gauss(2.5, 0.7) for t in _TOPICS} for h in _HOTELS}
    for number in range(count):
        hotel, mood = rng.choice(_HOTELS), rng.gauss(0, 0.6)
        felt = {topic: rng.gauss(usual + mood, 0.9) for topic, usual in quality[hotel].items()}
        overall = (sum(felt.values()) + felt["rooms"] + felt["service"]) / 6 + mood / 2
        rated = {
            topic: _level(rng.gauss(felt[topic], 0.4)) + 1 if rng.random() < 0.8 else None
            for topic in ("rooms", "service", "location")
        }
        yield {
            "review_id": f"s{seed}-{number}",
            "hotel": hotel,
            "posted": dt.date(2024, 1, 1) + dt.timedelta(rng.randrange(366)),
            "text": _text(rng, felt, overall),
            "stars": _level(rng.gauss(overall, 0.4)) + 1,
            **rated,
        }
