"""FOXDEN's own services: MetaData, DataManagement and DataBookkeeping. They are only ever read."""
