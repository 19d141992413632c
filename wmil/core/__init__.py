"""The data structures and interfaces that every other part of the library builds on."""
