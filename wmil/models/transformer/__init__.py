"""The kind `transformer`: a pretrained encoder, fine-tuned on stars and a labeller's answers."""
