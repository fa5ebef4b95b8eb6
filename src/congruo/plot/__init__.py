"""Pictures of maps, components and partitions. Each function takes `ax=` and returns the axes that it drew on."""

from congruo._checks import import_extra

import_extra("matplotlib", "plot")

from congruo.plot.components import biplot, correlation_circle, scree  # noqa: E402
from congruo.plot.concordance import null_distribution  # noqa: E402
from congruo.plot.distances import shepard  # noqa: E402
from congruo.plot.flow import flow  # noqa: E402
from congruo.plot.maps import embedding, procrustes  # noqa: E402
from congruo.plot.partitions import contingency  # noqa: E402
from congruo.plot.silhouette import silhouette  # noqa: E402

__all__ = [
    "biplot",
    "contingency",
    "correlation_circle",
    "embedding",
    "flow",
    "null_distribution",
    "procrustes",
    "scree",
    "shepard",
    "silhouette",
]
