"""Which aspect each sentence is about."""
