"""What a warehouse has published: its models, its batches, and what a catalog has of them.

`models` decides when to train and which model scores a batch, and makes every change to the ledger.
`publishing` swaps a scored batch in, and `snapshot` is what a reader sees of the batches.
"""
