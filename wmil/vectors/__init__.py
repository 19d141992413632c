"""Feature spaces in which a sentence is a dense vector (section 7.3.2)."""
