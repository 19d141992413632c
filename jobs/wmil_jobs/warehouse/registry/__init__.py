"""The model registry: which models a warehouse holds, and which one serves which dates.

`ledger` is the stored record. `serving` decides when to train and which model scores a batch, and
makes every change to the ledger. `promotion` compares a new model with the current one.
`stored_model` opens a model, `published_model` copies the current one to `model/`, and `health`
words what a user should know of it.
"""
