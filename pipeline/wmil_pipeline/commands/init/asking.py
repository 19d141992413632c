"""Let the user settle what the values leave open, when there is a terminal to ask at."""

import sys
from collections.abc import Callable

from wmil_pipeline.terminal.printing import printable

# Takes a question and its options, and gives the position of the chosen one, or None for none.
Ask = Callable[[str, list[str]], int | None]


def ask_at_terminal(question: str, options: list[str]) -> int | None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return None
    print(question)
    for number, option in enumerate(options, 1):
        print(f"  {number}  {printable(option)}")
    answers = {str(number): number - 1 for number in range(1, len(options) + 1)} | {"": None}
    while True:
        try:
            answer = input("Its number, or Enter to leave it open: ").strip()
        except EOFError:
            return None
        if answer in answers:
            return answers[answer]
