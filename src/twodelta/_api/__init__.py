"""The public calls and classes, but for those of scores, plots and GerryChain."""
