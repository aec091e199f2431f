"""Walk the flow from source to archive. Every front end calls this."""
