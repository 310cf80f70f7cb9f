"""The one extraction path: from a source's frames to encoded windows of aligned faces."""
