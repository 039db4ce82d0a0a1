"""The store: the only truth about a workspace."""
