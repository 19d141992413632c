"""The one path from a raw record, of any format, to an accepted or rejected review."""
