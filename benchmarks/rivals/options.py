"""The command line that the rivals for ratings share."""

from argparse import ArgumentParser


def parser():
    """A rival learns from `train`, and writes its predictions for both files into `folder`.

    It fits once for each penalty, and names the predictions `<aspect>_0`, `<aspect>_1` and so on.
    """
    given = ArgumentParser()
    for name in ("train", "test", "folder"):
        given.add_argument(name)
    given.add_argument("--aspects", nargs="+", required=True)
    given.add_argument("--penalty", nargs="+", type=float, required=True, help="ridge's alpha")
    return given
