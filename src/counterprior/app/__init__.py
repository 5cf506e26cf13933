"""A page on the user's own machine, in front of the same functions as the command line. No statistics.

`serving` starts and stops it; `routes` answers the browser; `workers` carry out `jobs` in other processes.
"""
