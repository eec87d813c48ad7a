"""Problems: what is possible, what a principle picks, and how that is derived."""
