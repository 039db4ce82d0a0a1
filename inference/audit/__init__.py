"""An audit of any dataset: what a model could score on it without understanding its videos."""
