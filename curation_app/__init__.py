"""The workspace: store, jobs, review, releases and the command line."""
