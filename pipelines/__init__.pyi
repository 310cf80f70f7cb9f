from .driver.build import build_dataset as build_dataset
from .export.folders import export_dataset as export_dataset
from .report.page import write_report as write_report
from .sources.registry import register_layout as register_layout
from .sources.source import Listing as Listing
from .sources.source import Source as Source
from .sources.source import Span as Span
from .sources.tree import Tree as Tree
