"""From review text to sentences, tokens and terms."""
