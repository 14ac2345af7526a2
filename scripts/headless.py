"""Load the checkout as the package `nichekit`, and start QGIS with no window."""

import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"


def load_package() -> None:
    """Make `import nichekit` work, whatever the clone's folder is called."""
    if "nichekit" not in sys.modules:
        spec = importlib.util.spec_from_file_location("nichekit", ROOT / "__init__.py")
        sys.modules["nichekit"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


def start_processing() -> Any:
    """Register NicheKit's algorithms in a running QGIS. Keep the plugin that this returns."""
    from processing.core.Processing import Processing

    load_package()
    Processing.initialize()
    plugin = sys.modules["nichekit"].classFactory(None)
    plugin.initProcessing()
    return plugin


def start_qgis() -> Any:
    """Start QGIS and Processing. Keep what this returns for as long as they are needed."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from qgis.core import QgsApplication

    application = QgsApplication([], False)
    application.initQgis()
    return application, start_processing()
