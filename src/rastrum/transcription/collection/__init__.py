"""Any number of files to a score each, in a folder that a later run carries on.

`plan` names each file's score and finds what is left to do, `tasks` reads a file in a worker process, `receipts` keeps
what came of it, and `table` lists that. `run` calls them.
"""
