"""NicheKit: ecological niche modelling in QGIS. `nichekit.core` also works without QGIS."""

import sys
from typing import Any

# Unloading a plugin, QGIS forgets only the modules that were imported by name. A subpackage left
# over would hold the code from before an upgrade, and be no attribute of this package.
for _name in [name for name in sys.modules if name.startswith(f"{__name__}.")]:
    del sys.modules[_name]


def classFactory(iface: Any) -> Any:
    """QGIS's entry point. The import waits until here so that the core needs no QGIS."""
    from .plugin import NicheKitPlugin

    return NicheKitPlugin(iface)
