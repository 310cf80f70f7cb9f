"""One module a layout, named as `--layout` names it.

Each has `find(tree) -> Listing`. It may also have `recognises(tree) -> bool`, which is true only for a
tree that is certainly that data set, and saves the user from naming the layout.
"""
