"""Review in Label Studio: a server of the workspace's own, and syncing with that or a team's."""
