"""The work on shapes that GeoPandas, Shapely and pyproj do. Import it only when it is needed."""

from twodelta._runtime.extras import needing

with needing("shapes", "Working with shapes"):
    import geopandas  # noqa: F401
    import pyarrow  # noqa: F401
    import pyogrio  # noqa: F401
    import pyproj  # noqa: F401
    import shapely  # noqa: F401
