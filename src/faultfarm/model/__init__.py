"""Every stored document, and the request for a run."""
