"""Synthetic complaints, and how they are planted in real reviews.

They were written after the method was fixed, which was tuned on others. The first two of each
corpus are about a thing that wmil's list of English synonyms knows, and the others are not.
"""

import re

import numpy as np
import pyarrow as pa

COMPLAINTS = {
    "restaurants": {
        "air conditioning": [
            "The air conditioning was broken and we sweated through dinner.",
            "No AC, so the dining room was a sauna.",
            "Their air conditioner rattled and barely cooled the room.",
            "The aircon was not working.",
            "It was stifling inside because the A/C had failed.",
            "They really need to fix the air conditioning.",
            "The AC blew hot air at us all evening.",
            "We were sweating, as the air con was switched off.",
        ],
        "cutlery": [
            "My fork had dried food on it.",
            "The silverware was greasy.",
            "We had to ask twice for clean cutlery.",
            "The utensils were bent and spotty.",
            "There was a crusty old stain on my spoon.",
            "They gave us dirty forks and knives.",
            "The cutlery looked as if it had never been washed.",
        ],
        "vouchers": [
            "They refused to accept our gift voucher.",
            "My coupon was rejected at the register.",
            "They would not honor the voucher that we had bought.",
            "The cashier claimed that our coupon had expired.",
            "Our gift certificate was not honored.",
            "Vouchers and coupons are apparently not valid on weekends, which nobody mentioned.",
            "We lost twenty dollars because the gift voucher would not scan.",
            "They made a huge fuss about redeeming a coupon.",
        ],
        "wheelchairs": [
            "There is no ramp for a wheelchair.",
            "My mother's wheelchair did not fit through the entrance.",
            "Not accessible for disabled guests at all.",
            "We had to carry the wheelchair up the steps.",
            "The disabled entrance was locked and the ramp was blocked.",
            "Poor accessibility, with steep steps and no ramp.",
            "Wheelchair users will struggle here.",
        ],
    },
    "hotels": {
        "mice": [
            "We saw a mouse run across the room.",
            "There were mice in the corridor.",
            "A rat was scratching inside the wall.",
            "I found rodent droppings in the drawer.",
            "Rats were running around the courtyard.",
            "Mice had chewed through our snacks.",
            "There was a mouse trap under the bed, with a dead mouse in it.",
            "The place has a rodent problem.",
        ],
        "television": [
            "The TV did not work.",
            "Our television showed nothing but static.",
            "The TV remote was missing.",
            "Only two fuzzy channels on the telly.",
            "The television kept switching itself off.",
            "The picture on the TV was so snowy that we gave up.",
            "The remote control for the television was dead.",
        ],
        "laundry": [
            "The laundry service lost two of my shirts.",
            "They shrank my sweater in the laundry.",
            "My suit came back from dry cleaning with a burn mark.",
            "Our laundry was returned two days late and still damp.",
            "The dry cleaning ruined my dress.",
            "Half of my clothes never came back from the laundry.",
            "The hotel laundry bleached my trousers.",
        ],
        "loyalty points": [
            "My loyalty points were never credited.",
            "They refused to honor my rewards membership.",
            "I am still waiting for the points from this stay.",
            "The loyalty programme gave us none of the promised perks.",
            "They forgot to add my membership number, so I earned no points.",
            "Reward points vanished from my loyalty account.",
            "Being a loyalty member counted for nothing.",
        ],
    },
}


def plant(reviews, wordings, is_chosen, rng):
    """Put a wording between any two sentences of each chosen review, and take off a star or two.

    Return the reviews, and what the mean rating has lost.
    """
    texts, before = reviews["text"].to_pylist(), reviews["overall"].to_numpy().astype(float)
    for at in np.flatnonzero(is_chosen):
        sentences = re.split(r"(?<=[.!?]) ", texts[at].strip())
        sentences.insert(rng.integers(len(sentences) + 1), rng.choice(wordings))
        texts[at] = " ".join(sentences)
    after = np.maximum(1, before - is_chosen * rng.choice([1, 1, 2], len(texts)))
    changed = reviews.drop_columns(["text", "overall"])
    changed = changed.append_column("text", pa.array(texts)).append_column("overall", [after])
    return changed, np.mean(after - before)
