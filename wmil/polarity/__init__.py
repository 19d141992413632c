"""Whether a passage praises, complains or does neither."""
