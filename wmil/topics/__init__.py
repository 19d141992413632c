"""Topics: the specific matters that reviews complain of, ask for or praise. See docs/topics.md."""
