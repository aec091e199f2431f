"""The folders of results, their index, the runs in progress, merging and pruning."""
