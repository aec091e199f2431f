"""From console bytes to records, test results and crash reports."""
