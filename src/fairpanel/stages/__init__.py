"""The stages of every pipeline: what each watches, and how a workspace comes to run them.

The repository's flows/ and tasks/ are the subpackages `flows` and `tasks` of this one, so that they take no name that
a workspace's own code may have. They import Prefect, and only `fairpanel stage` loads them.
"""

from fairpanel.workspace.template import template_folder

__path__.append(str(template_folder()))
