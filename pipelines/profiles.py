"""The profiles: values for the one extraction path."""

from schemas.settings import Settings

PROFILES = {
    settings.profile: settings
    for settings in (
        Settings("clip"),
        Settings("micro", size=224, lossless=True, alignment="fixed", frames=10, store_patches=True),
        Settings("still", size=48, grey=True, lossless=True, margin=0.0, window=1),
        Settings("pair", faces="pair", fps=2.0),
        Settings("classroom", size=48, grey=True, margin=0.0, faces="all", window=120),
    )
}
