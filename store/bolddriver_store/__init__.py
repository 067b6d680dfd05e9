"""The database, the blobs and the wake-up message: all that the API and the workers share."""
