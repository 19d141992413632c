"""What each table and column means, in a line, for the comments of a catalog's tables."""

from wmil.tables.schemas import REVIEWS

_COMMON = {
    "review_id": "The review's id: the input's own, or a derived one",
    "item_id": "What the review is about",
    "date": "The day on which the review was written",
    "aspect": "The aspect's name in wmil's settings",
    "topic": "The topic's id, which the table topics describes",
    "name": "The topic's name",
    "position": "The sentence's place in its review, from 0",
    "start_char": "Where it starts in the review's text, in Unicode code points from 0",
    "end_char": "Where it ends in the review's text, exclusive",
    "polarity": "Its opinion, from -1 to 1, where 0 is none",
    "polarity_label": "negative, neutral or positive",
    "model_id": "The model that scored it, which the table models describes",
    "batch": "The run's batch: all, a date, history, or the name given to wmil score",
}
_COSTS = {
    "reviews": "The number of reviews that complain of the topic",
    "share": "Their share of all reviews",
    "stars": "What those complaints add to the mean rating of all reviews; below 0 is a cost",
    "stars_low": "The lower end of the interval around stars",
    "stars_high": "The upper end of the interval around stars",
}
_MOVED = {
    "item_id": "The item; null for all items",
    "since": "The day from which the share differs",
    "reviews": "The number of reviews that complain of it at the new level",
    "all_reviews": "The number of all reviews at the new level",
    "reviews_before": "The number of reviews that complained of it before",
    "all_reviews_before": "The number of all reviews before",
}

TABLE_COMMENTS = {
    "reviews": "One row per accepted review",
    "ratings": "One row per review and aspect",
    "sentences": "One row per sentence or clause",
    "summaries": "One row per review and aspect that it discusses",
    "mentions": "One row per passage and topic",
    "topics": "One row per topic that the batch was scored for",
    "items": "One row per item and aspect",
    "rejects": "One row per record that was not accepted",
    "provenance": "One row per batch: what produced it",
    "models": "One row per model and period that it serves",
    "drivers": "One row per topic: what its complaints cost, over all batches",
    "item_drivers": "One row per item and topic: what its complaints cost, over all batches",
    "copies": "One row per review whose text is a copy or a near copy of an earlier one's",
    "alerts": "One row per alert that was ever raised",
    "changes": "One row per rise or fall in a topic's complaints that passes the test",
}

_OWN = {
    "reviews": {"text": "The review's text, cleaned of markup"},
    "ratings": {
        "predicted": "The model's rating; null if an aspect with only keywords is not discussed",
        "observed": "The reviewer's rating, or null",
        "baseline": "The prediction for a review that says nothing",
        "mentions": "The number of sentences given to the aspect",
        "in_training": "Whether the model trained on this review. Measure errors only where false",
    },
    "sentences": {
        "text": "The sentence",
        "aspect": "What it is about; null for none of the aspects",
        "confidence": "The probability of that aspect",
        "saliency": "By aspect: the sentence's weight in that rating",
        "sentiment": "By aspect: the rating that a review of this sentence alone would get",
        "contribution": "By aspect: what the sentence adds to the rating",
    },
    "summaries": {
        "text": "The sentence that stands for the aspect",
        "confidence": "The probability that it is about the aspect",
    },
    "mentions": {
        "text": "The passage: a sentence, or one of its clauses",
        "contribution": "What the passage adds to the predicted rating of the primary aspect",
    },
    "topics": {
        "topic": "The topic's id",
        "kind": "complaint, request, praise, or own for a topic of phrases",
        "phrases": "Phrases that are typical of the topic",
        "reach": "The factor by which this model finds more of the topic than the first one did",
    },
    "items": {
        "reviews": "The number of the item's reviews",
        "mentions": "The number of their sentences on the aspect",
        "predicted": "The mean of the model's ratings",
        "predicted_count": "The number of ratings in that mean, for combining batches",
        "observed": "The mean of the reviewers' ratings",
        "observed_count": "The number of ratings in that mean, for combining batches",
        "praise": "Up to three strong positive quotes",
        "complaints": "Up to three strong negative quotes",
    },
    "rejects": {
        "source": "The file or table that held the record",
        "reason": "Why it was not accepted",
        "record": "The configured columns as JSON, or a broken row as it stood",
    },
    "provenance": {
        "scoring_id": "A hash of the model and these settings. Equal ones give equal results",
        "settings": "The settings that apply when scoring, as JSON",
        "wmil_version": "The release that scored the batch",
    },
    "models": {
        "model_id": "A hash of the training reviews, the settings and the model before it",
        "serves_from": "The first date that it scores; null is open-ended",
        "serves_to": "The last date that it scores; null is open-ended",
        "status": "current, earlier, unused or not promoted",
        "trained_through": "The last day of its training data",
        "training_reviews": "The number of reviews that it learned from",
        "validation_error": "Root-mean-square error, averaged over the aspects",
        "note": "Why it was not promoted",
    },
    "drivers": {
        **_COSTS,
        "kind": "The topic's kind. Every mention of a request counts as a complaint",
        "share_low": "The lower end of the interval around share",
        "share_high": "The upper end of the interval around share",
        "is_corrected": "Whether labels have corrected share and stars, or they are as detected",
        "effect": "What one such complaint does to its review's rating",
        "praise_reviews": "The number of reviews that praise the topic",
        "praise_stars": "What that praise adds to the mean rating of all reviews",
        "praise_stars_low": "The lower end of the interval around praise_stars",
        "praise_stars_high": "The upper end of the interval around praise_stars",
    },
    "item_drivers": {
        **_COSTS,
        "share": "Their share of the item's reviews",
        "stars": "What those complaints add to the item's mean rating; below 0 is a cost",
        "shrunk_share": "The share that the item's own reviews vouch for; 0 below three complaints",
        "expected_share": "The share among the other items' reviews of the same lengths",
        "is_distinct": "Whether the item's share is clearly above that",
        "all_reviews": "The number of the item's reviews",
    },
    "changes": {
        **_MOVED,
        "share_before": "The share of reviews that complained, from before_from to since",
        "share_after": "The share from after_from to until",
        "share_now": "The latest share. It differs from share_after where that has an end",
        "shape": "step, drift, burst (which has ended) or peak (which has partly gone back)",
        "since_low": "The earliest likely day for since",
        "since_high": "The latest likely day for since",
        "is_vague": "Whether those two days are too far apart to name one",
        "before_from": "The first day of the earlier level",
        "after_from": "The first day of the new level. After a drift it is later than since",
        "now_from": "The first day of the latest level",
        "until": "The last day of the new level; null if it lasts",
        "q_value": "The false discovery rate at which the change passes the test",
    },
    "copies": {"copy_of": "The id of the earliest review with that text, which counts for all"},
    "alerts": {
        **_MOVED,
        "alert_id": "The alert's id, which never changes",
        "raised_at": "When a run raised it",
        "kind": "rise, fall, or emerging for a matter that has no topic",
        "until": "The newest day that had reviews then",
        "quotes": "Some of the complaints",
    },
}


def column_comment(table: str, column: str) -> str:
    if table == "reviews" and column not in {*REVIEWS.names, "batch"}:
        return "Kept from the input, as text"
    return (_COMMON | _OWN.get(table, {})).get(column, "")
