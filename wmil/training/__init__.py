"""Train any kind of model in rounds: average the shards, validate, and calibrate."""
