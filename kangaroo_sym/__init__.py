"""Maximum entropy and information geometry. Every answer is exact or has proved digits, or an error says why."""

from kangaroo_sym.errors import (
    InfeasibleError,
    InputError,
    KangarooError,
    LimitError,
    NoMaximumError,
    PrecisionError,
    UnsupportedError,
)
from kangaroo_sym.exact.numbers.ball_numbers import enclose
from kangaroo_sym.export.json import to_json
from kangaroo_sym.export.latex import to_latex
from kangaroo_sym.export.wolfram import to_wolfram
from kangaroo_sym.geometry.curves import Curve
from kangaroo_sym.geometry.family import Family
from kangaroo_sym.geometry.metric import Metric
from kangaroo_sym.geometry.simplex import (
    bhattacharyya_angle,
    fisher_distance,
    geodesic,
    kl_expansion,
    square_root_embedding,
)
from kangaroo_sym.inference.comparison import Comparison
from kangaroo_sym.inference.problem import Problem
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
from kangaroo_sym.probability.overlaps import chernoff_information, renyi_divergence, renyi_entropy
from kangaroo_sym.probability.space import Space
from kangaroo_sym.tables.reading import read_table

__all__ = [
    "Comparison",
    "Curve",
    "Distribution",
    "Family",
    "InfeasibleError",
    "InputError",
    "KangarooError",
    "LimitError",
    "Mean",
    "Metric",
    "NoMaximumError",
    "P",
    "PrecisionError",
    "Problem",
    "Space",
    "UnsupportedError",
    "bhattacharyya_angle",
    "chernoff_information",
    "cross_entropy",
    "enclose",
    "entropy",
    "fisher_distance",
    "geodesic",
    "information_content",
    "jensen_shannon",
    "kl_divergence",
    "kl_expansion",
    "mutual_information",
    "read_table",
    "renyi_divergence",
    "renyi_entropy",
    "square_root_embedding",
    "to_json",
    "to_latex",
    "to_wolfram",
]
