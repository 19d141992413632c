"""The result tables, and how a model's results are laid out in them."""
