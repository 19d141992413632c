"""The only code that talks to a language model service. Only `wmil assist` calls it."""
