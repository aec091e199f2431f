"""From suite files to the plan of what each guest runs."""
