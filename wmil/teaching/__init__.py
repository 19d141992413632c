"""Learning from pretrained models: the labeller that answers, and the student that imitates."""
