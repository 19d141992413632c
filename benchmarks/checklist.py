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


# These were written after the model's settings were chosen, and are not among its examples.
_FAR_NEGATIONS = """
The dining room is not a place I would think of as charming. |
The gravy was not exactly flavourful. | I can't in good conscience call the oysters fresh. |
The hostess was hardly the most welcoming person. | Our lunch was nowhere close to excellent. |
I would never describe their tacos as authentic. | There is nothing especially tasty on the menu. |
The booths are not all that comfortable. | The server did not come across as very friendly. |
It was not the wonderful night out we had planned. | The pancakes were far from fluffy. |
Nobody at our table thought the pasta was good. |
The kitchen is not what you might call efficient. | I didn't find anything about it enjoyable. |
The cocktails aren't really worth it. | Neither the soup nor the salad was fresh. |
Service was less than stellar. | It's not a spot I'd ever recommend. |
The tiramisu was by no stretch delicious. | The restroom wasn't particularly clean.
"""
_WISHES = """
I wish our waiter had been attentive. | It would be wonderful if the pizza arrived hot. |
Would be great to see some fresh vegetables. | I was really hoping for tasty dumplings. |
A steak at this price should be perfect. | If only the manager were pleasant. |
We had expected a delightful brunch. | I'd love it if they were friendly for once. |
The tables ought to be clean. | It could have been a great meal.
"""
_WORSE_RIVALS = """
Much tastier than the horrible buffet at the casino. |
Unlike the filthy place on Main, it sparkles. | Far better than that disappointing steakhouse. |
Nicer than the rude cafe we tried yesterday. | It beats the bland chains any day. |
After a dreadful dinner elsewhere, this was a relief.
"""
_BETTER_RIVALS = """
Go to the pho shop instead, their broth is wonderful. | The diner next door is so much better. |
You can find excellent tacos elsewhere. | Try the grill down the block instead, it's great. |
We went somewhere else and had a fantastic meal. | Their rival has much friendlier staff.
"""
_GLAD_SPELLINGS = (
    "😋😋 | The ramen 👌 | :) | It was sooooo yummyyy. | Loooved it! | Amazinggg. | Excelent food."
)
_ANGRY_SPELLINGS = """
🤬 | The fries 🤢 | :-( | Service was slooooow. | Nastyyyy. | Disgustng burger. |
The rice wasn´t fresh. | It isn`t clean. | We didnâ€™t enjoy it.
"""
_NON_ANSWERS = """
No remarks | Nothing to report | none really | Not that I know of | No comment at this time | nah
"""


def _labelled(sentences, *labels):
    return [(sentence.strip(), labels) for sentence in sentences.split("|")]


CHECKLIST = {
    "negation": _labelled(_NEGATED_COMPLAINTS, "positive") + _labelled(_NEGATED_PRAISE, "negative"),
    "mild praise": _labelled(_MILD_PRAISE, "positive"),
    "plain facts": _labelled(_PLAIN_FACTS, "neutral"),
    "negated praise": _labelled(_FAR_NEGATIONS, "negative"),
    "wishes": _labelled(_WISHES, "negative", "neutral"),
    "rivals": _labelled(_WORSE_RIVALS, "positive", "neutral")
    + _labelled(_BETTER_RIVALS, "negative", "neutral"),
    "spellings": _labelled(_GLAD_SPELLINGS, "positive") + _labelled(_ANGRY_SPELLINGS, "negative"),
    "non-answers": _labelled(_NON_ANSWERS, "neutral"),
}


def shares_right(model):
    """Analyse each sentence as a review of its own, and compare its `polarity_label`."""
    shares = {}
    for name, cases in CHECKLIST.items():
        found = model.analyze([[sentence] for sentence, _ in cases]).sentences["polarity_label"]
        pairs = zip(found.to_pylist(), cases, strict=True)
        shares[name] = np.mean([label in right for label, (_, right) in pairs])
    return shares


def share_rated_well(model):
    ratings = model.analyze(
        [[text] for text, _ in _labelled(_NEGATED_COMPLAINTS)]
    ).ratings.to_pandas()
    return (ratings.predicted[ratings.aspect == "overall"] >= 3).mean()
