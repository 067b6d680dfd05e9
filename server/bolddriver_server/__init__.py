"""What starts the service's processes, and what else the light client cannot run by itself.

Importing this package loads nothing, since every `bolddriver` command imports `commands` to list them.
"""
