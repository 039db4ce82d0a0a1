"""Running a model on a dataset, and scoring what it said."""
