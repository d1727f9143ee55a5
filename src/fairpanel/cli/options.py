"""Options that several commands share, and the rule for all flags that take one value."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path

import click

from fairpanel.errors import InputError

PATH = click.Path(path_type=Path)
force_option = click.option("--force", is_flag=True, help="Replace a file that is in the way.")
limit_option = click.option(
    "--max-megabytes",
    type=click.IntRange(1),
    default=500,
    show_default=True,
    help="Refuse a pack that unpacks to more.",
)


def refuse_repeats(command: click.Command, arguments: Sequence[str]) -> None:
    """Of a flag that takes one value and is given two, click would keep the last and drop the other in silence."""
    single = [one for one in command.params if isinstance(one, click.Option) and not (one.multiple or one.count)]
    counting = [_counted(one) if one in single else one for one in command.params]
    twin = click.Command(command.name, command.context_settings, params=counting)
    context = click.Context(twin, **command.context_settings, resilient_parsing=True)
    given = twin.make_parser(context).parse_args(list(arguments))[0]
    for option in single:
        if len(values := list(dict.fromkeys(given.get(option.name or "", ())))) > 1:
            flag, texts = "/".join([*option.opts, *option.secondary_opts]), " and ".join(f'"{one}"' for one in values)
            raise InputError(f"{flag}: it takes one value, and was given {texts}. Give it once.")


def _counted(option: click.Parameter) -> click.Parameter:
    twin = copy(option)
    twin.multiple = True
    return twin
