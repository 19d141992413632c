"""Measures of ratings, segmentation, polarity and saliency."""
