from .build.driver import build_dataset as build_dataset
