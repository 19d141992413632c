"""Gather what the report shows, and fill in its template."""

import datetime as dt
from collections import Counter
from typing import Any

import duckdb
from jinja2 import PackageLoader

from wmil.errors import InputMissingError, WmilError
from wmil.render import picture
from wmil.settings import ModelSpec, primary
from wmil_jobs.warehouse.layout import Manifest
from wmil_jobs.warehouse.snapshot import Snapshot
from wmil_pipeline.database import Connection, connect
from wmil_pipeline.drivers import digest
from wmil_pipeline.report import charts, figures
from wmil_pipeline.report.figures import Figures
from wmil_pipeline.report.sample import Sample

MAX_BYTES = 5_000_000
MAX_ASPECTS = 40
MEMORY = "1GB"  # DuckDB spills to disk beyond it
QUOTES, EXAMPLES, LIKELIEST, ITEMS_AT_EACH_END = 3, 5, 15, 10


def _aspects(
    spec: ModelSpec, training: dict[str, Any], totals: dict[str, Any]
) -> list[picture.Row]:
    """Describe each aspect that the tables have: its totals, scale, keywords and telling words."""
    telling = training["segmentation"].get("aspects", {})
    found = []
    for name, aspect in spec.aspects.items():
        source = aspect if aspect.column else spec.aspects[primary(spec.aspects)]
        if name in totals:
            words = telling.get(name, {}).get("words", [])[:10]
            own = {"is_label": bool(source.label), "bounds": source.bounds, "words": words}
            found.append(totals[name] | own | {"name": name, "keywords": aspect.keywords})
    return found[:MAX_ASPECTS]


def _gather(db: Connection, snapshot: Snapshot, card: Manifest) -> dict[str, Any]:
    """Collect the variables of the template."""
    spec, training = ModelSpec.model_validate(card["settings"]), card["training"]
    exact, sample, main = Figures(db), Sample.draw(db, snapshot), primary(spec.aspects)
    aspects, period = _aspects(spec, training, exact.totals()), exact.period()
    names = [aspect["name"] for aspect in aspects]
    # Where the primary aspect is a label, polarity is evidence of it, and not praise.
    has_opinions = not spec.aspects[main].label
    telling = {a["name"]: {*a["words"], *a["keywords"]} for a in aspects}
    columns: dict[str, dict[str, Any]] = {
        "trend": exact.trends(period),
        "ranking": exact.ranked_items(ITEMS_AT_EACH_END),
        "likeliest": sample.likeliest([n for n in names if spec.aspects[n].label], LIKELIEST),
        "tone": sample.tone() if has_opinions else {},
        "praise": sample.quotes("positive", telling, QUOTES) if has_opinions else {},
        "complaints": sample.quotes("negative", telling, QUOTES) if has_opinions else {},
    }
    for aspect in aspects:
        name = aspect["name"]
        aspect |= {key: of_aspects.get(name) or [] for key, of_aspects in columns.items()}
        aspect["agreement"] = exact.agreement(name, aspect["bounds"], aspect["is_label"])
    batches = snapshot.batches
    return {
        "aspects": aspects,
        "names": names,
        "all_aspects": len(spec.aspects),
        "main": main if main in names else next(iter(names), ""),
        "has_opinions": has_opinions,
        "period": period,
        "sample": sample,
        "examples": sample.examples(main, names, EXAMPLES, not has_opinions),
        "findings": digest.current(snapshot),
        "batches": [batch.name for batch in batches],
        "models": {batch.manifest["model_id"] for batch in batches},
        "rejects": sum((Counter(batch.result.rejects) for batch in batches), Counter[str]()),
        "card": card,
        "training": training,
        "today": dt.date.today(),
    }


def render(snapshot: Snapshot) -> bytes:
    """Return the report as HTML, in UTF-8."""
    with connect(snapshot) as db:
        if not (card := snapshot.model_card):
            raise InputMissingError(
                f"{snapshot.warehouse.root} has no model. Run `wmil run` first."
            )
        db.execute(f"SET memory_limit = '{MEMORY}'")
        try:
            facts = _gather(db, snapshot, card)
        except duckdb.Error as error:
            raise WmilError(
                f"The report could not be made from the tables: {error}. If a run was publishing, "
                "try again; `wmil run` repairs damaged tables; `output.report = false` skips it."
            ) from error
    template = picture.new_environment(PackageLoader(__package__)).get_template("report.html")
    # Many aspects, or long names and sentences, may call for shorter lists.
    for most in (LIKELIEST, 5, 2, 1, 0):
        page = template.render(facts, most=most, picture=picture, charts=charts, figures=figures)
        if len(data := page.encode()) < MAX_BYTES:
            break
    return data
