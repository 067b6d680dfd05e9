"""What the service does for a request, whatever carried it. Nothing here knows HTTP."""
