"""Maximum entropy and information geometry. Every answer is exact or has proved digits, or an error says why."""

from kangaroo_sym.errors import (
    InfeasibleError,
    InputError,
    KangarooError,
    LimitError,
    NoMaximumError,
    PrecisionError,
)
from kangaroo_sym.exact.numbers import enclose
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.measures import (
    cross_entropy,
    entropy,
    information_content,
    jensen_shannon,
    kl_divergence,
    mutual_information,
)
from kangaroo_sym.probability.operators import Mean, P
from kangaroo_sym.probability.space import Space

_LATER = {
    "Problem": "inference.problem",
    "Family": "geometry.family",
    "Metric": "geometry.metric",
    "bhattacharyya_angle": "geometry.simplex",
    "fisher_distance": "geometry.simplex",
    "square_root_embedding": "geometry.simplex",
    "kl_expansion": "geometry.simplex",
    "geodesic": "geometry.simplex",
    "Curve": "geometry.curves",
    "Comparison": "inference.comparison",
    "read_table": "probability.table_import",
    "to_latex": "export.latex",
    "to_wolfram": "export.wolfram",
    "to_json": "export.json",
}


def __getattr__(name: str) -> object:
    import importlib

    if name not in _LATER:
        raise AttributeError(name)
    return getattr(importlib.import_module("kangaroo_sym." + _LATER[name]), name)


__all__ = [
    "Distribution",
    "InfeasibleError",
    "InputError",
    "KangarooError",
    "LimitError",
    "Mean",
    "NoMaximumError",
    "P",
    "PrecisionError",
    "Space",
    "cross_entropy",
    "enclose",
    "entropy",
    "information_content",
    "jensen_shannon",
    "kl_divergence",
    "mutual_information",
]
