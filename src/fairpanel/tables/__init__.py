"""The one reader of users' tables: CSV, TSV, Parquet, JSON Lines and xlsx, as people save them."""

from fairpanel.tables.reading import read_table as read_table
from fairpanel.tables.table import SourceTable as SourceTable
