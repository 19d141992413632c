"""Where reviews, sentence labels and pretrained models come from."""
