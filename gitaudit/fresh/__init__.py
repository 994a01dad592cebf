"""Makes a checkout of a commit that works, and borrows nothing from the checkout that it came from.

recheck      `verify --recheck`: runs recorded checks again
checkout     a throwaway checkout, its sandbox, and the commands that run in it
files        what git does not check out by itself: submodules, and the files in `copy`
isolation    keeps the original's virtualenv and packages out of reach
folders      where throwaway checkouts lie, and the removal of those that a crash left
"""
