"""Problems with parameters: formulas where there are any, and otherwise numbers that wait for `subs`."""
