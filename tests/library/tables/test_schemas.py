import wmil
from wmil.tables import schemas


def test_an_analysis_has_the_registered_tables_even_of_no_reviews():
    empty = wmil.Analysis.concatenate([])
    assert {name: table.schema for name, table in vars(empty).items()} == {
        spec.name: spec.schema for spec in schemas.analysis_tables()
    }


def test_an_analysis_can_be_made_from_its_first_three_tables():
    tables = [
        schema.empty_table() for schema in (schemas.RATINGS, schemas.SENTENCES, schemas.SUMMARIES)
    ]
    analysis = wmil.Analysis(*tables)
    assert [analysis.ratings, analysis.sentences, analysis.summaries] == tables
