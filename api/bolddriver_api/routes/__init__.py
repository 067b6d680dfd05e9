"""The routes, by resource. One that is not `async` runs in a thread, as anything that waits must."""
