"""Tests in real JupyterLab. They are a package, so that its fixtures end with the last of them."""
