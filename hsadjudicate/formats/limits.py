"""How large an input may be. Each limit is far above real use and keeps memory bounded."""

CELL_CHARS = 1_000_000
RECORD_CHARS = 16_000_000
COLUMNS = 16_384
RATERS = 10_000
ROUNDS = 1_000
NESTING = 100
LINES_ABOVE_HEADER = 50
# A set has more answers than can be kept, to spare reading each again.
REMEMBERED_CELLS = 100_000

MEGABYTE = 1_000_000
UNPACKED_BYTES = 4_000 * MEGABYTE
# What openpyxl holds in memory at once: a workbook's shared strings and styles.
UNPACKED_PART_BYTES = 500 * MEGABYTE
# Text packs 3 to 20 times. A file of some size that packs this well is not a table of posts.
PACKING_RATIO = 200
ANY_FILE_BYTES = 50 * MEGABYTE
# What a row counts for besides its cells, as millions of them can be encoded in a few bytes.
ROW_BYTES = 32
