"""What wmil is timed against. Each is a program: CORPUS FOLDER."""
