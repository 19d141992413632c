"""Synthetic complaints, and how they are planted in real reviews.

The methods were tuned on other complaints.
"""

import re

import numpy as np
import pyarrow as pa

COMPLAINTS = {
    "restaurants": {
        "parking": [
            "Parking was a nightmare.",
            "The valet lost our keys for half an hour.",
            "There was nowhere to park.",
            "The parking lot was full and badly lit.",
            "We paid a fortune for the garage next door.",
            "The valet scratched our car.",
            "We circled for ages looking for a parking spot.",
            "Their car park is far too small.",
        ],
        "flies": [
            "Flies were buzzing around our plates.",
            "A cockroach ran along the counter.",
            "There was a dead bug in my glass.",
            "Ants were crawling over the sugar bowl.",
            "We spent the meal swatting flies.",
            "I saw a roach on the wall.",
            "Some kind of insect was in the lettuce.",
        ],
        "allergies": [
            "They ignored my nut allergy.",
            "Nobody could tell us which dishes contained allergens.",
            "I said I was allergic to peanuts, and the dish came with peanuts.",
            "My son had an allergic reaction after we had warned them.",
            "They do not take allergies seriously.",
            "The menu has no allergen information.",
            "The kitchen got my shellfish allergy wrong.",
            "Unsafe for anyone with a food allergy.",
        ],
        "high chairs": [
            "They had no high chair for our baby.",
            "There was no room for our stroller.",
            "The only highchair had a broken strap.",
            "No booster seats or high chairs for toddlers.",
            "They made us leave the stroller outside with the baby asleep.",
            "There is nowhere to change a baby.",
            "Our toddler had to sit on my lap, as there was no highchair.",
        ],
    },
    "hotels": {
        "theft": [
            "Cash was stolen from our room.",
            "Someone stole my camera while we were out.",
            "My watch went missing, and I am sure that it was theft.",
            "A thief got into our suitcase.",
            "We were robbed of our jewelry.",
            "The staff shrugged when we reported the theft.",
            "My laptop was stolen from the safe.",
            "Beware of thieves here.",
        ],
        "gym": [
            "The treadmill in the gym was broken.",
            "The fitness room was locked all week.",
            "Half of the gym equipment did not work.",
            "The gym was a closet with one rusty bike.",
            "The exercise machines in the fitness center were out of order.",
            "No weights in the gym, and the treadmill squeaked.",
            "The fitness equipment was dangerous.",
        ],
        "dogs": [
            "A dog barked in the next room all night.",
            "Barking dogs woke us every morning.",
            "There was dog hair all over the blanket.",
            "Other guests' pets were running loose in the lobby.",
            "We stepped in dog mess in the garden.",
            "The owner's dog growled at our children.",
            "Too many dogs, and the barking never stopped.",
        ],
        "power cuts": [
            "There was a power cut on our first evening.",
            "The electricity went off three times.",
            "A blackout left us without lights for hours.",
            "We had two power outages, and no generator.",
            "The outage lasted the whole night.",
            "No electricity until noon.",
            "The power kept going out.",
        ],
    },
}

# Matters that no model has seen, in words that are as varied as reviewers' are.
NEW_MATTERS = {
    "restaurants": """
You have to order through an app, and it kept freezing. | The QR code would not scan. |
No paper menus any more, which is a pain. | We were forced to use our phones to order, awful. |
Their ordering website crashed twice. | I hate having to download something just to get a burger. |
The tablet at our table was unresponsive. | My grandmother could not work the digital menu. |
The online system lost our order. | Scanning a barcode to see the dishes is annoying. |
The touchscreen kiosk rejected everything I tapped. |
It demanded my e-mail before I could even see prices. |
With no signal inside, the menu page never loaded. |
Self-ordering on a screen was confusing and slow. |
My phone died, so I had no way to pay. | The new ordering software is terrible.
""",
    "hotels": """
The phone app that opens the door never worked. | The digital key failed again and again. |
Self check-in on a touchscreen was a disaster. | The kiosk could not read my passport. |
You are forced to download software just to get in. | Bluetooth locks are a terrible idea. |
The entry code that they texted was wrong. | My phone died, and I was locked out. |
The QR code at the entrance would not scan. | The automated reception machine froze. |
There is only a useless chatbot to ask. | The smart lock did not recognise my mobile. |
Online check-in crashed three times. | Nobody is there, just a broken tablet. |
The app logged me out at midnight, in the corridor. | Keyless entry was a nightmare.
""",
}
NEW_MATTERS = {
    name: [line.strip() for line in text.split("|")] for name, text in NEW_MATTERS.items()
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
