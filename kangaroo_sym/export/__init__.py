"""Reports, documents, code for other programs, and figures."""
