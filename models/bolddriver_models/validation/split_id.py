"""Names the set of rows that judged a job, so that two jobs can be seen to be comparable."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from bolddriver_tables.table import Table

from ..core.arrays import Rows
from .seen import digest_cells


def split_id(
    table: Table, targets: Sequence[str], row_numbers: Rows, judging: Rows, validation_id: str
) -> str:
    """Hashes the numbers and the targets of the rows that judge.

    `judging` has their positions in `table`, and `row_numbers` has every row's number in its data set. The
    data set's id is not hashed, so a second upload of the same file gives the same result. Nor are the folds:
    in any cross-validation, all rows judge.

    The rows of two validation tables may agree in all of that, and differ in their inputs. So `validation_id`
    is hashed too. It is empty where the training table's own rows judge.
    """
    judging = judging[np.argsort(row_numbers[judging])]
    digest = blake2b(row_numbers[judging].astype("<i8").tobytes(), digest_size=8)
    for name in sorted(targets):
        digest.update(digest_cells(table[name].take(judging)).astype("<u8").tobytes())
    digest.update(validation_id.encode())
    return digest.hexdigest()
