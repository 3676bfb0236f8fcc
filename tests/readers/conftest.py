import warnings
from types import SimpleNamespace

import numpy as np
import pytest

from eukern.readers.formats import open_source
from eukern.readers.rows import is_none
from eukern.readers.source import ReadOptions
from eukern.readers.tables import infer_plan, read_table
from eukern.readers.values import CellReader


@pytest.fixture
def read(tmp_path):
    """Read text, bytes or a path as `fit` would: the usable rows by column, and the complaints."""

    def read(content, name="data.csv", *, wanted=(), kinds=None, **options):
        path = content
        if isinstance(content, (str, bytes)):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        settings = ReadOptions(**options)
        with (
            warnings.catch_warnings(record=True, action="always") as caught,
            open_source(path, settings, wanted) as source,
        ):
            reader, every = CellReader(source, settings), source.read_all()
            problems = every.problems.copy()
            sound = is_none(problems)
            if not sound.any():
                raise ValueError(problems[0])
            declared = {source.find(name, "test"): kind for name, kind in (kinds or {}).items()}
            plan = infer_plan(reader, every[sound], range(len(source.names)), declared)
            table, problems[sound] = read_table(reader, every[sound], plan)
        table = table[is_none(problems[sound])]
        names = [name.lower() for name in table.names]
        columns = [table.column(at).tolist() for at in range(table.width)]
        return SimpleNamespace(
            source=source,
            table=table,
            kinds=dict(zip(names, plan.kinds, strict=True)),
            columns={
                name: [None if value != value else value for value in column]
                for name, column in zip(names, columns, strict=True)
            },
            problems={int(every.lines[at]): problems[at] for at in np.flatnonzero(problems)},
            warnings=" ".join(str(warning.message) for warning in caught),
        )

    return read
