"""Connections and curvature from the derivatives of a metric."""
