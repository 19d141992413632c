"""The extract: a few numbers for each review, from which `drivers` and the report are computed.

It is kept in `_work/extract/`, so that a batch's tables are read once and not on every later day.
"""
