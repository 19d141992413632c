"""Synthetic sentences that a reader finds easy, and a bag of words finds hard."""

import numpy as np

_NEGATED_COMPLAINTS = """
There was no noise at all. | We were not disappointed. | The fish wasn't greasy. |
I have no complaints. | The waiter was never rude. | It was not overpriced. |
We didn't have to wait. | Nothing was stale. | The room was not dirty. |
The staff could not have been nicer to us. | The steak was not dry at all. |
We never had a problem here. | It isn't crowded or loud. |
You can't go wrong with the pasta. | I didn't regret it for a second.
"""
_NEGATED_PRAISE = """
The food was not good. | The staff weren't friendly. | I would not recommend it. |
It was never clean. | The soup wasn't hot. | We did not enjoy the meal. |
Nobody was helpful. | It is not worth the money. | The bread was far from fresh. |
I won't be coming back. | The chairs are not comfortable. | Nothing tasted right. |
I can't say that I liked it. | The sauce had no flavour. | The manager didn't care.
"""
_MILD_PRAISE = """
The coffee was pretty good. | Prices are reasonable. | The portions were decent. |
It's a nice little spot. | Service was quick enough. | I liked the salad. |
The patio is pleasant. | Our table was clean. | They do a solid burger. |
The bread was warm and soft. | It was easy to park. | The staff were polite. |
A good option for lunch. | The noodles were tasty enough. | I'd eat here again. |
The music was nice. | The food came out fast. | It does the job well. |
The wine list is quite good. | We left satisfied.
"""
_PLAIN_FACTS = """
We came on a Saturday. | My brother ordered the lamb. | It is next to the station. |
I had a green tea. | There are two floors. | We sat by the window. | They close at eleven. |
The menu is on a blackboard. | I was in town for a conference. | We shared a pizza. |
Our booking was for seven. | She had the soup. | It used to be a bank. |
We drove there after work. | The burger comes with fries. | I paid by card. |
There is a bar at the back. | We were a party of six. | I don't eat meat. |
We didn't order dessert.
"""


def _labelled(sentences, label):
    return [(sentence.strip(), label) for sentence in sentences.split("|")]


CHECKLIST = {
    "negation": _labelled(_NEGATED_COMPLAINTS, "positive") + _labelled(_NEGATED_PRAISE, "negative"),
    "mild praise": _labelled(_MILD_PRAISE, "positive"),
    "plain facts": _labelled(_PLAIN_FACTS, "neutral"),
}


def shares_right(model):
    """Analyse each sentence as a review of its own, and compare its `polarity_label`."""
    shares = {}
    for name, cases in CHECKLIST.items():
        found = model.analyze([[sentence] for sentence, _ in cases]).sentences["polarity_label"]
        shares[name] = np.mean(np.array(found.to_pylist()) == [label for _, label in cases])
    return shares
