"""The form in which results travel to layers, reports and dialogs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

# Column name -> equally long values. None and NaN are empty cells. `pandas.DataFrame` takes it.
Table = Mapping[str, Sequence[Any] | np.ndarray]
