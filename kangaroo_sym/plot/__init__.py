"""Figures. Each function draws on the Matplotlib axes `ax`, or on new ones, and returns those axes."""

try:
    import matplotlib  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "figures need Matplotlib. Install it with: pip install matplotlib", name=error.name
    ) from error

from kangaroo_sym.plot.density import density
from kangaroo_sym.plot.family import family
from kangaroo_sym.plot.geodesics import geodesic_on_simplex, geodesic_on_sphere
from kangaroo_sym.plot.information import information_content
from kangaroo_sym.plot.problems import feasible_tables, objectives

__all__ = [
    "density",
    "family",
    "feasible_tables",
    "geodesic_on_simplex",
    "geodesic_on_sphere",
    "information_content",
    "objectives",
]
