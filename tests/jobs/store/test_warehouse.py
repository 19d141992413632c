import datetime as dt
import itertools
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wmil.errors import FormatError
from wmil_jobs.store import lock
from wmil_jobs.store.journal import swap_in
from wmil_jobs.store.layout import Warehouse
from wmil_jobs.store.ledger import Ledger
from wmil_jobs.store.storage import Location


class KilledError(Exception):
    pass


@pytest.mark.parametrize("can_rename", [True, False])
def test_a_swap_stopped_at_any_step_mixes_nothing_and_the_next_run_completes_it(
    tmp_path, monkeypatch, can_rename
):
    rename, targets = Location.rename, ["one", "two"]
    names = {
        age: tuple(f"part-{n}{at:04d}.parquet" for at in range(2))
        for n, age in enumerate(["old", "new"])
    }
    for steps in itertools.count():
        warehouse = Warehouse(Location(str(tmp_path / str(steps))))
        for table, part in itertools.product(targets, range(2)):
            (warehouse.table(table, "all") / names["old"][part]).write_bytes(b"x")
            (warehouse.table(table, "all") / "the user's").write_bytes(b"x")
            (warehouse.work / table / names["new"][part]).write_bytes(b"x")
        warehouse.create()
        countdown = itertools.count(steps, -1)

        def dying(self, target, countdown=countdown):
            if next(countdown) == 0:
                raise KilledError
            rename(self, target)

        def seen(warehouse=warehouse):
            return [tuple(warehouse.table(table, "all").files()) for table in targets]

        def parts():
            return [[name for name in found if name != "the user's"] for found in seen()]

        with monkeypatch.context() as patch:
            patch.setattr(Location, "rename", dying)
            patch.setattr(
                Location, "can_rename", property(lambda at: can_rename or "batch=" not in at.uri)
            )
            try:
                swaps = {warehouse.work / table: warehouse.table(table, "all") for table in targets}
                swap_in(warehouse, swaps, {warehouse.manifest_file("all"): {"key": "new"}})
                break
            except KilledError:
                assert all(len({name[:6] for name in found}) <= 1 for found in parts())
                assert not can_rename or all(len(found) in {0, 2} for found in parts())
            with lock.locked(warehouse):
                age = "new" if steps else "old"  # the first step writes the journal
                assert seen() == [(*names[age], "the user's")] * 2
                assert bool(warehouse.manifest("all")) == bool(steps)
    assert steps >= 6


def test_the_lock_excludes_others_until_its_holder_dies(project, cli):
    code = (
        "import sys; from wmil_jobs.store.lock import *\n"
        "with locked(Warehouse(Location(sys.argv[1]))): print(flush=True); input()"
    )
    project.write("reviews.csv", [{"text": "Hi"}])
    with subprocess.Popen(
        [sys.executable, "-c", code, project.warehouse],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as holder:
        holder.stdout.readline()
        assert f"process {holder.pid}" in cli("run", project.config, status=4).err
        holder.kill()
    assert "Freed" in cli("clean", project.config).out


def test_a_newer_warehouse_is_refused(tmp_path):
    warehouse = Warehouse(Location(str(tmp_path)))
    (warehouse.meta / "warehouse.json").write_json({"format_version": 99})
    with pytest.raises(FormatError, match="Upgrade"), lock.locked(warehouse):
        pass


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 9), st.booleans())))
def test_the_ledger_remembers_the_latest_assignment_of_each_day(assignments):
    days = [dt.date(2020, 1, day) for day in range(1, 12)]
    ledger, expected = Ledger(), ["first"] * len(days)
    ledger.assign("first", days[5])
    for model, at, is_one_day in assignments:
        ledger.assign(model, days[at], days[at] if is_one_day else None)
        end = at + 1 if is_one_day else len(days)
        expected[at:end] = [model] * (end - at)
    assert list(map(ledger.model_for, days)) == expected
