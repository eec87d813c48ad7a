"""The grammar of features and statements: text to syntax trees, and back."""
