"""The command line. Each command imports what it needs, so that `--help` answers at once."""

import io
import sys
from pathlib import Path
from typing import Annotated, Literal, NoReturn

import typer

from wmil.errors import StorageError, WmilError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

FREE_TEXT = {"ignore_unknown_options": True}  # SQL and reviews may start with a dash
ConfigFile = Annotated[str, typer.Argument(metavar="CONFIG", help="The settings file.")]
Input = Annotated[
    str, typer.Argument(metavar="INPUT", help="A file, folder or glob of reviews, or table:NAME.")
]
Verify = Annotated[bool, typer.Option("--verify", help="Check the content of every stored file.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show the log as well.")]

Since = Annotated[str | None, typer.Option(metavar="DAY", help="Only reviews from this day on.")]
Until = Annotated[str | None, typer.Option(metavar="DAY", help="Only reviews up to this day.")]
Where = Annotated[str | None, typer.Option(metavar="SQL", help="A condition on the table reviews.")]
AsJson = Annotated[bool, typer.Option("--json", help="For programs.")]


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"wmil {version('wmil')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print wmil's version.")
    ] = False,
) -> None:
    """Learn from star ratings which sentence caused which rating."""


@app.command()
def demo(
    folder: Annotated[Path, typer.Argument(help="Where to put it.")] = Path("wmil-demo"),
) -> None:
    """Run the whole pipeline on synthetic hotel reviews."""
    from wmil_pipeline.commands.demo import run_demo

    run_demo(folder)


@app.command()
def init(
    source: Input,
    output: Annotated[Path, typer.Option(help="The settings file to write.")] = Path("wmil.toml"),
    encoding: Annotated[str, typer.Option(help="Of a text file, such as cp1252.")] = "utf-8",
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
    download: Annotated[bool, typer.Option(help="Use a small pretrained sentence encoder.")] = True,
    master: Annotated[str | None, typer.Option(metavar="URL", help="Spark's master.")] = None,
    conf: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A setting of Spark's.")
    ] = None,
) -> None:
    """Look at a file or table of reviews and write a settings file for it."""
    from wmil_pipeline.commands.init import write_settings

    write_settings(source, output, encoding, force, download, master, conf or [])


@app.command()
def run(
    config: ConfigFile,
    date: Annotated[str | None, typer.Option(metavar="DAY", help="One day of dated input.")] = None,
    first: Annotated[
        str | None, typer.Option("--from", metavar="DAY", help="A range's first day.")
    ] = None,
    last: Annotated[str | None, typer.Option("--to", metavar="DAY", help="Its last day.")] = None,
    rescore: Annotated[
        bool, typer.Option("--rescore", help="Give old days the current model.")
    ] = False,
    verify: Verify = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print the steps.")] = False,
    verbose: Verbose = False,
) -> None:
    """Do everything that is out of date, and nothing else."""
    from wmil_pipeline.commands import run
    from wmil_pipeline.days import Days

    days = Days.from_options(date, first, last)
    if dry_run:
        run.print_dry_run(config, days, rescore, verify)
    else:
        run.run(config, days, rescore, verify, verbose)


@app.command()
def train(config: ConfigFile, verbose: Verbose = False) -> None:
    """Train now, without scoring."""
    from wmil_pipeline.commands import train

    train.train(config, verbose)


@app.command()
def promote(config: ConfigFile) -> None:
    """Let the newest model serve, although it was not promoted."""
    from wmil_pipeline.commands import promote

    promote.promote(config)


@app.command()
def score(
    config: ConfigFile,
    source: Input,
    batch: Annotated[str, typer.Option(metavar="NAME", help="The batch to write.")],
    output: Annotated[
        str | None, typer.Option(metavar="DIR", help="Instead of output.path.")
    ] = None,
    in_findings: Annotated[
        bool, typer.Option("--in-findings", help="Count them among your own reviews.")
    ] = False,
    verbose: Verbose = False,
) -> None:
    """Score new reviews with the current model. They need no ratings."""
    from wmil_pipeline.commands import score

    score.score(config, source, batch, output, in_findings, verbose)


@app.command()
def report(
    config: ConfigFile,
    item: Annotated[
        str | None, typer.Option(metavar="ID", help="About one item, by its id or its name.")
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Where to write it. An item's goes to this folder."),
    ] = None,
    since: Since = None,
    until: Until = None,
    where: Where = None,
) -> None:
    """Write <output>/report.html from the tables as they are."""
    from wmil_pipeline.commands.report import write_report
    from wmil_pipeline.commands.slices import slice_of

    write_report(config, item, output, slice_of(since, until, where))


@app.command(context_settings=FREE_TEXT)
def query(
    config: ConfigFile,
    sql: Annotated[str, typer.Argument(metavar="SQL", help="In DuckDB's dialect.")],
    form: Annotated[
        Literal["table", "csv", "json", "parquet"] | None,
        typer.Option("--format", help="By default a table, or what --output ends in."),
    ] = None,
    output: Annotated[Path | None, typer.Option(help="The file to write.")] = None,
) -> None:
    """Run SQL over the tables."""
    from wmil_pipeline.commands import query

    query.query(config, sql, form, output)


@app.command(context_settings=FREE_TEXT)
def explain(
    config: ConfigFile,
    text: Annotated[
        str | None, typer.Argument(metavar="[TEXT]", help="By default, standard input.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show what each sentence of one review adds to each rating."""
    from wmil_pipeline.commands import explain

    explain.explain(config, text, as_json)


@app.command()
def drivers(
    config: ConfigFile,
    item: Annotated[str | None, typer.Option(metavar="ID", help="For one item.")] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="For each value of an input.keep column.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, max=100, help="How many complaints.")] = 5,
    since: Since = None,
    until: Until = None,
    where: Where = None,
    as_json: AsJson = False,
) -> None:
    """Show which complaints cost most stars, where, and what changed."""
    from wmil_pipeline.commands.drivers import print_drivers
    from wmil_pipeline.commands.slices import slice_of

    print_drivers(config, item, by, slice_of(since, until, where), top, as_json)


@app.command(context_settings=FREE_TEXT)
def compare(
    config: ConfigFile,
    one: Annotated[
        str, typer.Argument(metavar="A", help="A condition in SQL on the table reviews.")
    ],
    other: Annotated[str, typer.Argument(metavar="B", help="Another.")],
    as_json: AsJson = False,
) -> None:
    """Set two slices of the reviews side by side, and show why their ratings differ."""
    from wmil_pipeline.commands import compare

    compare.compare(config, (one, other), as_json)


@app.command()
def alerts(
    config: ConfigFile,
    send: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Gets them as JSON on standard input.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the alerts that have not been delivered, or deliver them."""
    from wmil_pipeline.commands.alerts import list_alerts

    list_alerts(config, as_json, send)


@app.command()
def suggest(
    config: ConfigFile,
    themes: Annotated[int, typer.Option(min=2, max=50, help="How many to print.")] = 20,
    verbose: Verbose = False,
) -> None:
    """Print the topics found in the reviews, to paste as topics or as aspects."""
    from wmil_pipeline.commands.suggest import suggest_topics

    suggest_topics(config, themes, verbose)


@app.command()
def evaluate(
    config: ConfigFile,
    test: Annotated[
        str | None, typer.Option(metavar="INPUT", help="Rated reviews to test on.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, max=20, help="Cross-validate instead.")
    ] = None,
    max_reviews: Annotated[int, typer.Option(min=50, help="A larger corpus is sampled.")] = 5000,
    quick: Annotated[bool, typer.Option("--quick", help="Only the TF-IDF baselines.")] = False,
    recall: Annotated[
        float, typer.Option(min=0.01, max=1, help="Yes/no aspects: find the threshold for it.")
    ] = 0.9,
    polarity: Annotated[
        str | None, typer.Option(metavar="FILE", help="Sentence polarities.")
    ] = None,
    attention: Annotated[str | None, typer.Option(metavar="FILE", help="Attention scores.")] = None,
    verbose: Verbose = False,
) -> None:
    """Compare the model with simpler ones on held-out reviews, and test its explanations."""
    from wmil_pipeline.commands import evaluate

    evaluate.evaluate(
        config,
        evaluate.Options(test, folds, max_reviews, quick, recall, polarity, attention),
        verbose,
    )


@app.command()
def tune(config: ConfigFile, verbose: Verbose = False) -> None:
    """Search the settings on the validation split, and print the best as TOML."""
    from wmil_pipeline.commands import tune

    tune.tune(config, verbose)


@app.command()
def topics(
    config: ConfigFile,
    topic: Annotated[str | None, typer.Argument(metavar="[ID]", help="Preview this one.")] = None,
    text: Annotated[
        str | None, typer.Option("--try", metavar="TEXT", help="Preview a description, or an id.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the codebook, or show what one topic catches."""
    from wmil_pipeline.commands import topics

    topics.topics(config, topic, text, as_json)


@app.command()
def label(
    config: ConfigFile,
    output: Annotated[Path, typer.Option(help="The CSV file to write.")] = Path("labels.csv"),
    reviews: Annotated[int, typer.Option(min=1, max=5000, help="How many to export.")] = 100,
    topics: Annotated[
        bool, typer.Option("--topics", help="Whole reviews, to label with their topics.")
    ] = False,
) -> None:
    """Export reviews to label: each sentence with its aspects, or with --topics each review."""
    from wmil_pipeline.commands.label import export_for_labelling

    export_for_labelling(config, output, reviews, topics)


@app.command()
def assist(
    config: ConfigFile,
    url: Annotated[str, typer.Option(help="Of an OpenAI-compatible service, up to its /v1.")],
    model: Annotated[str, typer.Option(metavar="NAME", help="The service's name for the model.")],
    draft: Annotated[bool, typer.Option("--draft", help="Tidy and extend the codebook.")] = False,
    label: Annotated[
        int, typer.Option(min=0, max=5000, metavar="N", help="Have so many reviews labelled.")
    ] = 0,
    budget: Annotated[
        int, typer.Option(min=1, metavar="TOKENS", help="The most to use.")
    ] = 1_000_000,
    yes: Annotated[bool, typer.Option("--yes", help="Send without asking.")] = False,
) -> None:
    """Let a language model improve the codebook or label reviews. The key is WMIL_ASSISTANT_KEY."""
    from wmil_pipeline.commands import assist

    assist.assist(config, assist.Options(url, model, draft, label, budget, yes))


@app.command()
def status(
    config: ConfigFile,
    as_json: Annotated[bool, typer.Option("--json", help="For monitors.")] = False,
    verify: Verify = False,
) -> None:
    """Show what is done, stale or missing, and the current model."""
    from wmil_pipeline.commands.status import print_status

    print_status(config, as_json, verify)


@app.command()
def clean(
    config: ConfigFile,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list it.")] = False,
) -> None:
    """Remove superseded work."""
    from wmil_pipeline.commands.clean import clean_warehouse

    clean_warehouse(config, dry_run)


@app.command()
def forget(
    config: ConfigFile,
    ids: Annotated[list[str], typer.Option("--id", metavar="ID", help="A review's review_id.")],
    more: Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="More ids.")] = None,
    verbose: Verbose = False,
) -> None:
    """Erase reviews from the warehouse, for good."""
    from wmil_pipeline.commands import removal

    removal.forget(config, [*ids, *(more or ())], verbose)


@app.command()
def drop(
    config: ConfigFile,
    batches: Annotated[list[str], typer.Argument(metavar="BATCH...", help="As status names them.")],
    verbose: Verbose = False,
) -> None:
    """Remove batches whose input is gone, or that `wmil score` wrote."""
    from wmil_pipeline.commands import removal

    removal.drop(config, batches, verbose)


@app.command()
def pack(
    archive: Annotated[
        str, typer.Argument(help="The file to write: a path or a URI.")
    ] = "wmil-env.tar.gz",
) -> None:
    """Pack this Python environment, for a cluster that does not have wmil."""
    from wmil_pipeline.commands.pack import pack_environment

    pack_environment(archive)


def _fail(error: WmilError) -> NoReturn:
    from wmil.core.uris import hide_secrets

    print(f"Error: {hide_secrets(str(error))}", file=sys.stderr)
    sys.exit(error.exit_status)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # reviews hold every script
    try:
        app(arguments, prog_name="wmil")
    except OSError as error:
        _fail(StorageError.of(error))
    except WmilError as error:
        _fail(error)
