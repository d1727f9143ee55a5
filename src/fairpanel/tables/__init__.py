"""The one reader of users' tables, in the formats that banks export and as people save them."""

from fairpanel.tables.reading import read_table as read_table
from fairpanel.tables.table import SourceTable as SourceTable
