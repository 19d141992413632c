"""The model registry: which models a warehouse holds, and which one serves which dates."""
