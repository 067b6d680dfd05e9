"""Which trials of a job to run next, and which won. `training/groups/` trains them."""
