"""The folds of a build. Tables that go straight to training are divided by the same code."""

from schemas.folds import Folding as Folding
from schemas.folds import Request as Request
from schemas.folds import assign_folds as assign_folds
