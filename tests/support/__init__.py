# The first line of a test's own Python process: jsonschema would spend seconds on this parser of IRIs.
SKIP_SLOW_IMPORT = "__import__('sys').modules.setdefault('rfc3987_syntax', None)\n"
