"""HTTP plumbing: who asks, how bodies are read, how errors and streams are written, and who waits."""
