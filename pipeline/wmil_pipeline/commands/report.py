"""`wmil report`: write the report from the tables as they are."""

from wmil_jobs.config import load_config
from wmil_jobs.warehouse.layout import Warehouse
from wmil_pipeline import report


def write_report(path: str) -> None:
    warehouse = Warehouse.of(load_config(path))
    report.write(warehouse)
    print(f"The report is {warehouse.report}")
