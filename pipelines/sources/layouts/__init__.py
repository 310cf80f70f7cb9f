"""One module a layout, named as `--layout` names it.

Each has `find(tree) -> Listing`. It may also have `recognises(tree) -> bool`, which is true only where
there is no doubt, and saves the user from naming the layout.
"""
