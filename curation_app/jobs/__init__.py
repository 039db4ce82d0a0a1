"""Jobs: the stages of each video, planned from the results that are missing and run on DBOS."""
